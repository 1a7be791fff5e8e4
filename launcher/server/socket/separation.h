/* Splits a sidecar that has privilege: a monitor keeps that, and the server becomes a user of its
 * own, who gets the state folder. */
#pragma once

#include "server/workers/server.h"

/* Whether this process can, and therefore must. */
bool sidecar_separates(void);
bool sidecar_separate(Server *server, Error *error);
