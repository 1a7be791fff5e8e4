/* Whether a sidecar's own users could put another file at a path. A server that has been taken over
 * can act as either of them. */
#pragma once

#include "base/path.h"
#include "sandbox/protocol/message.h"

/* Each returns the part that they could change, or NULL. */

/* The symlinks on the way. */
const char *weak_link_to(const MonitorSettings *settings, Arena *arena, Resolved file);
/* Those, and the folders above it. */
const char *weak_spot_on_way(const MonitorSettings *settings, Arena *arena, Resolved file);
/* Those, and the file itself. */
const char *weak_spot_of(const MonitorSettings *settings, Arena *arena, const char *path);
