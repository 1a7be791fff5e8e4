/* Turns a glob into the bits of a Machine, which then matches as fnmatch does. */
#pragma once

#include "bpf/policy.h"

/* Returns the bit at which the glob ends, or -1, changing nothing, where there is no room. */
int machine_add(Machine *machine, const char *glob);
