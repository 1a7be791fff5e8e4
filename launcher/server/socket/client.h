/* The sidecar's thin client, which stands where the launcher would. */
#pragma once

#include "server/protocol/client_request.h"

/* Gives the call its standard streams, and passes on its signals, where the request has streams. It
 * then leaves them blocked, as call_run() does. */
bool client_send(const char *socket_path, const ClientRequest *request, CallOutput *printed,
                 Error *error);
