/* The users of a sidecar that root starts, and how root's other processes come to use its state. */
#pragma once

#include "policy/plan/plan.h"

/* For a host that lacks the users: in a range that Debian and systemd leave unused. */
enum {
    SPARE_SERVER_ID = 60901,
    SPARE_TOOLS_ID = 60902,
};

typedef enum {
    SIDECAR_SERVER,
    SIDECAR_TOOLS,
} SidecarUser;

bool sidecar_user_find(Arena *arena, SidecarUser which, Account *account, Error *error);

/* Whether this process is root's, and its state folder that of such a sidecar. It then has to work
 * there as `server`: a file that a server has made is not one that root can trust. `given` may be
 * NULL. */
bool state_is_sidecars(Arena *arena, const char *given, Account *server);
/* With no other capability, and no way back. */
bool become_for_good(const Account *user, uint64_t capabilities, Error *error);
/* For a launcher, where the state folder asks for it. Root stays the real user, and so the tool's,
 * and can still read what a plan has to. */
bool act_as_state_owner(const char *given, Error *error);
