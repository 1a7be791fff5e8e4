/* Git changes its settings by renaming config.lock to config. Where that file is denied only for
 * the sake of its hooks, the broker makes the change itself if it is a harmless one. */
#pragma once

#include "sandbox/supervisor/handlers.h"

/* For a rename. False where it is no such change, and is to be judged like any other. */
bool serve_git_settings(PendingSyscall *pending, long *answer);
