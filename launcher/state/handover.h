/* Gives a state folder to the user that a sidecar's server runs as. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Makes the folder if it is missing. One that is this process's own or `former`'s changes hands
 * whole, and one that is anybody else's stays as it is. */
bool state_hand_over(const char *folder, uid_t former, uid_t uid, gid_t gid, Error *error);
