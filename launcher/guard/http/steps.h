/* The steps of an exchange. A version's code fills in what it has parsed, calls these, and writes
 * out what they leave in the two flows. */
#pragma once

#include "guard/http/exchange.h"

void exchange_request_head(Exchange *exchange);
void exchange_request_data(Exchange *exchange, const char *data, size_t size);
void exchange_request_end(Exchange *exchange);

void exchange_reply_head(Exchange *exchange);
void exchange_reply_data(Exchange *exchange, const char *data, size_t size);
void exchange_reply_end(Exchange *exchange);

void exchange_close(Exchange *exchange);
