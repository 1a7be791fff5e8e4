/* The sidecar's socket. Anybody may connect, and the folder that it is in can narrow that. */
#pragma once

#include "base/error.h"

/* Replaces a socket on which nobody listens. Returns -1 on failure. */
int listener_open(const char *path, Error *error);
/* Removes it first, since a successor may take the path as soon as it is closed. */
void listener_close(int *listener, const char *path);
