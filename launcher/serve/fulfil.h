/* What a worker does with its order. */
#pragma once

#include "call/standby.h"
#include "serve/worker.h"
#include "state/store.h"

/* What a worker has made before its order came. */
typedef struct {
    Store *store;
    Standby *standby; /* or NULL */
} Readied;

/* Makes the sandbox for the order that is likeliest to come; or returns NULL. */
Standby *order_foresee(const Server *server);

void order_carry_out(const Server *server, Link link, Bytes line, Brief brief, Readied readied);
