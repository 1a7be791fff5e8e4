/* A connection to an endpoint of HTTP, or to a bare name. What the tool sends first shows which of
 * the two it means, since several names may share an address. */
#pragma once

#include "guard/connection/connection.h"

void http_serve(Connection *connection);
