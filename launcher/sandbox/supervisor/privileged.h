/* The little that a supervisor needs privilege for. It asks the monitor, by way of the launcher; on
 * a host without one it does what it can itself. */
#pragma once

#include "base/path.h"
#include "sandbox/supervisor/state.h"

/* Finds a file of the host's, even behind a folder whose mode keeps the tool out. */
Resolved privileged_resolve(Supervisor *supervisor, Arena *arena, const char *path, bool follows);
/* As in host/side_files.h. */
bool privileged_make_side_file(Supervisor *supervisor, const char *path);
void privileged_remove_side_files(Supervisor *supervisor, const char *database);
/* The ring that the call has borrowed, or -1. */
int privileged_spare_ring(Supervisor *supervisor);
