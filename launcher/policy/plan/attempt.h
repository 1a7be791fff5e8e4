/* Something that a tool tried, in the terms of the public interface. */
#pragma once

#include "base/words.h"
#include "policy/plan/decide.h"

typedef enum {
    OPERATION_READ,
    OPERATION_WRITE,
    OPERATION_EXEC,
    OPERATION_CONNECT,
    OPERATION_LISTEN,
    OPERATION_SIGNAL,
    OPERATION_SYSCALL,
} Operation;

extern const Word OPERATION_WORDS[];

typedef struct Attempt {
    Operation operation;
    const char *target;
    const char *exe;           /* of the process that tried; "" where that is not known */
    unsigned rights;           /* on a file */
    const char *syscall;       /* or NULL */
    const DenyRule *deny_rule; /* that refused it */
    const Peer *peer;
    const char *advice; /* a hint that only the caller can know */
    bool is_harmless;   /* the caller knows it for a probe, and `advice` says why */
    const char *excuse; /* the same, for one that has the usual hint */
} Attempt;

Operation operation_for(unsigned rights);
/* What follows "tried to". */
const char *operation_deed(Operation operation);

/* probes.c: why a refused attempt is a probe, or NULL where it is a violation. */
const char *attempt_excuse(const Plan *plan, const Attempt *attempt);
/* hints.c: what a person could change so that it is allowed. */
const char *attempt_hint(Arena *arena, const Plan *plan, const Attempt *attempt);
/* hints.c: the folder of the runtime that a path is part of, such as a virtual environment; or
 * NULL.
 */
const char *runtime_holding(Arena *arena, const char *path);
