/* Puts a source's secrets into the headers of a request that the source allows. */
#pragma once

#include "guard/http/exchange.h"

/* Returns NULL, or why the request cannot go, with the remedy. Then the exchange has the secrets to
 * look for in the reply. */
const char *credentials_add(Exchange *exchange, Routes allowing);
/* Each records a probe for a stand-in that goes to the server as it is. */
void credentials_see_head(Exchange *exchange);
void credentials_see_body(Exchange *exchange, const char *data, size_t size);
