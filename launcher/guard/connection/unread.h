/* A connection whose bytes pass as they are. Nothing in them says where they end, so a stream that
 * is cut short has to reach the other side as a reset. */
#pragma once

#include "guard/connection/connection.h"

/* Until both sides are done. */
void connection_pass_unread(Connection *connection);
/* Whether a server is still taking what the tool has sent. */
bool guard_is_uploading(Guard *guard);
