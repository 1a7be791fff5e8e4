/* Tells whether a state folder is the one that a sidecar keeps, by a note that it leaves there. */
#pragma once

#include "base/error.h"

/* For a sidecar that has just made its socket. */
bool socket_note(const char *state_folder, const char *socket, Error *error);
/* Whether the sidecar that has the socket, or had it last, keeps this folder. */
bool socket_is_noted(const char *state_folder, const char *socket);
