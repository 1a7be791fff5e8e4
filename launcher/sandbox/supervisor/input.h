/* Whether a tool waits for its caller, as far as /proc tells. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

/* Whether a process beneath `keeper` sleeps until `input` has data. Where
 * that cannot be seen, it may. */
bool input_is_awaited(const struct stat *input, pid_t keeper);
