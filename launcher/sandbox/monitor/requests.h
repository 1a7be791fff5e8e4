/* The monitor's short requests. Each takes the asker for hostile, and says why it can do no harm.
 */
#pragma once

#include "sandbox/monitor/settings.h"

/* False with the reply's `error`. */
typedef bool RequestHandler(Monitor *monitor, Message *request, Message *reply);

RequestHandler handle_clear_away, handle_remove_scratch, handle_remove_socket, handle_resolve,
    handle_side_files, handle_spare_ring;

/* For the SQL in a call's arguments. A sidecar's is the tools' user, as any plan of its server's.
 */
void become_guard(const Monitor *monitor, const Message *request, int socket)
    __attribute__((noreturn));

/* Where a call without namespaces has its private folders. */
const char *scratch_root_of(Arena *arena, const char *id);
