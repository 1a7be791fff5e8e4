/* The monitor's short requests. Each takes the asker for hostile, and says why it can do no harm.
 */
#pragma once

#include "sandbox/monitor/settings.h"

/* False with the reply's `error`. */
typedef bool RequestHandler(Monitor *monitor, Message *request, Message *reply);

RequestHandler handle_clear_away, handle_remove_scratch, handle_remove_socket, handle_resolve,
    handle_side_files, handle_spare_ring;

/* Where a call without namespaces has its private folders. */
const char *scratch_root_of(Arena *arena, const char *id);
