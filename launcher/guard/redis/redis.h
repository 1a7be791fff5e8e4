/* Holds one Redis connection to its routes. */
#pragma once

#include "guard/connection/connection.h"

/* Whether a client's first bytes are this protocol's. */
bool redis_begins_with(Bytes start);
/* Returns once either side has ended. */
void redis_serve(Connection *connection);
