/* The guard's side of the dialer. */
#pragma once

#include "guard/connection/connection.h"
#include "guard/dialer/dialer.h"

/* Before the guard confines itself, and before it has any secret. Does nothing for a plan whose
 * connections are all made by the broker. */
bool dialer_open(Guard *guard, Error *error);

/* Gives the connection its server, unless the broker has. With `is_for_tls` that may be a tunnel
 * through the host's proxy. */
DialReply dial_server(Connection *connection, const Site *site, bool is_for_tls);
/* For a site that DIAL_REFUSED was the answer to. */
const char *dial_refusal_hint(Arena *arena, const DialReply *reply);
