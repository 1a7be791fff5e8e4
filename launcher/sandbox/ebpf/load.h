/* Loads, proves and pins the LSM programs. */
#pragma once

#include "sandbox/ebpf/pins.h"

/* Opens this build's generation, and first loads it where it is not there. Any number of processes
 * may do so at once. `shows_log` lets libbpf write to standard error. */
bool ebpf_load(Pins *pins, bool shows_log, Error *error);
/* After a failure: whether errno tells of a lack of descriptors or memory, which may pass. */
bool ebpf_ran_short(void);
