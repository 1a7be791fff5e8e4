/* The replies that the guard gives by itself, in the place of the server's. */
#pragma once

#include "guard/http/exchange.h"

/* For what is no violation. */
void answer_with(Exchange *exchange, unsigned status, const char *text);
/* Records it first. It fills in the target and the message; `allowed` may be NULL. */
void answer_refusal(Exchange *exchange, unsigned status, Refusal refusal, const char *why,
                    const char *allowed);
/* For a request that cannot be read, or that passes a limit. The connection ends. */
void answer_malformed(Exchange *exchange, unsigned status, const char *why);
/* Where the server has given no reply that can go on. `error` is a word for the record. */
void answer_failure(Exchange *exchange, const char *error, const char *why);
