/* What a worker does with its order. */
#pragma once

#include "server/workers/worker.h"
#include "state/store.h"

void order_carry_out(const Server *server, Link link, Bytes line, Brief brief, Store *store);
