/* What a worker does with its order. */
#pragma once

#include "serve/worker.h"
#include "state/store.h"

/* `store` is the gates' database, which may be open already. */
void order_carry_out(const Server *server, Link link, Bytes line, Brief brief, Store *store);
