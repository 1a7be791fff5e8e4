/* What the ebpf enforcer needs of a host, and how to get each part. */
#pragma once

#include "base/error.h"

#define LSM_REMEDY "add `bpf` to the lsm= list on the kernel's command line, and reboot"

typedef struct {
    const char *name;
    bool (*is_met)(void);
    const char *remedy;
} Need;

/* Ends with a NULL name. These only explain a failure: a refusal by a hook is the proof. */
extern const Need EBPF_REQUIREMENTS[];

/* Fails with the remedy for each need that is not met. */
bool needs_check(Error *error);
