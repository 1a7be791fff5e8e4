/* The guard's process: it confines itself, and gives each of the tool's connections a thread. */
#pragma once

#include <stdbool.h>

/* `build` names the source that its starter was built from. */
void guard_main(const char *build, bool checks_arguments) __attribute__((noreturn));
