/* A process that carries out one order, and answers on its connection. */
#pragma once

#include "serve/order.h"
#include "serve/server.h"

typedef struct {
    int link;
    const Order *order; /* or NULL, where `line` has it */
    Bytes line;
    const Visitor *peer; /* or NULL, for the server's own user */
    bool loads_manifest; /* for itself, and again after a wait */
} Job;

/* Returns its process ID, or -1. The caller still has to close the link. */
pid_t worker_start(const Server *server, Job job, Error *error);
