/* A place in a file's code that changes files, opens connections or brings in other code. */
#pragma once

#include "policy/plan/attempt.h"

typedef struct {
    uint64_t address; /* 0 for an import of which no call was found */
    const char *call;
    Operation operation; /* OPERATION_SYSCALL where its number is not known */
    const char *path;    /* where that is a constant; else NULL */
    const char *doubt;   /* NULL, or why the call may be harmless */
    bool is_denied;      /* by `deny_symbols` */
} Site;
typedef LIST(Site) Sites;
