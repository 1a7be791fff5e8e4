/* Puts a source's secrets into the headers of a request that the source allows. */
#pragma once

#include "guard/http/exchange.h"

/* Returns NULL, or why the request cannot go, with the remedy. Then the exchange has the secrets to
 * look for in the reply. */
const char *credentials_add(Exchange *exchange, Routes allowing);
