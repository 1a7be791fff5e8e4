/* Does one piece of work in a process of its own. */
#pragma once

#include "base/text.h"

/* Returns what `work` has returned, for the caller to free; or NULL where it has not come so far.
 */
json_t *apart(json_t *(*work)(const void *context), const void *context);
