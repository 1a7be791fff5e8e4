/* The methods that a server might take in the place of a request's own. */
#pragma once

#include "guard/http/exchange.h"

/* Whether its body may be a form that could ask for one which is refused. */
bool overrides_need_form(Exchange *exchange);
/* Narrows the verdict on the request to what also allows each of them. Returns how the record names
 * them, or NULL. A multipart form has no limit, and so is left to `exchange->parts`. */
const char *overrides_judge(Exchange *exchange, bool is_whole, HttpVerdict *verdict);
