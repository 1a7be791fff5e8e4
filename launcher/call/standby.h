/* A sandbox that a server makes for the call that it expects. Its tool's process is confined, and
 * has run nothing. A call takes it only if its own plan, made as ever, asks for that very sandbox.
 */
#pragma once

#include "plan/request.h"

enum {
    STANDBY_LIFE_MS = 60000
};

typedef struct Standby Standby;

/* For `request->tool`, of `request->loaded`, on landlock. NULL where there can be none. */
Standby *standby_make(const Request *request);
/* It has POLLPRI once the host's mounts have changed, of which the sandbox holds copies. */
int standby_mounts(const Standby *standby);
/* Clears away whatever no call has taken. `*standby` may be NULL, and is so afterwards. */
void standby_free(Standby **standby);
