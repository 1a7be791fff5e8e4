/* Brings a request's head into the one form that is judged and forwarded. */
#pragma once

#include "guard/http/exchange.h"

/* False once it has answered. Then the exchange has its site, path and URL, and its upstream. */
bool normalize_request(Exchange *exchange);
/* Removes those that are the guard's to write, or by which a server would take another host or
 * path. */
void drop_steering_fields(Fields *fields);
