/* The names of syscalls, which are the same whichever libseccomp Reach is built with. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

enum {
    OWN_ARCHITECTURE = 0
};

/* `architecture` is that, or an AUDIT_ARCH_ value. NULL for a number that Reach does not know. */
const char *syscall_name_of(Arena *arena, uint32_t architecture, int number);
/* On this architecture; -1 for a name that Reach does not know. */
int syscall_number_of(const char *name);
/* Whether runtimes try it and fall back on an older one, since many kernels lack it. */
bool syscall_is_recent(int number);
