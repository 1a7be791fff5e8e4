/* Holds one PostgreSQL connection to its routes. */
#pragma once

#include "guard/connection/connection.h"

/* Whether a client's first bytes are this protocol's. */
bool postgres_begins_with(Bytes start);
/* Returns once either side has ended. */
void postgres_serve(Connection *connection);
