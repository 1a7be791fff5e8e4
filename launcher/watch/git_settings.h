/* Git changes its settings by renaming config.lock to config. Where that file is fenced only for
 * the sake of the hooks, the broker makes the change itself if it is a harmless one. */
#pragma once

#include "watch/inquiry.h"

/* For a rename. False where it is no such change, and is to be judged like any other. */
bool serve_git_settings(Inquiry *inquiry, long *answer);
