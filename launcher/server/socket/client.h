/* The sidecar's thin client, which stands where the launcher would. */
#pragma once

#include "server/workers/order.h"

/* Lends the call its standard streams and passes on its signals, where the order has streams. It
 * then leaves them blocked, as call_run() does. */
bool client_order(const char *socket_path, const Order *order, Printout *printout, Error *error);
