/* The functions and syscalls that change files, open connections or bring in other code. */
#pragma once

#include <stdint.h>

#include "policy/plan/attempt.h"

/* What says whether one call does so. */
typedef enum {
    CONDITION_NONE,    /* each does */
    CONDITION_HIDDEN,  /* something that cannot be followed */
    CONDITION_BITS,    /* the argument has one of `bits` */
    CONDITION_MODE,    /* it is fopen's mode */
    CONDITION_POINTER, /* it is not NULL */
    CONDITION_NUMBER,  /* it is a syscall's number, with that one's arguments after it */
} Condition;

typedef struct {
    const char *names; /* an extended pattern of the shell */
    Operation operation;
    int path; /* the argument that names the file, or -1 */
    Condition condition;
    int argument;
    uint32_t bits;
    const char *name; /* for people, where the symbol is mangled */
} Callee;

/* A place in a file's code that calls one. */
typedef struct {
    uint64_t address; /* 0 for an import of which no call was found */
    const char *call;
    Operation operation; /* OPERATION_SYSCALL where its number is not known */
    const char *path;    /* where that is a constant; else NULL */
    const char *doubt;   /* NULL, or why the call may be harmless */
    bool is_denied;      /* by `deny_symbols` */
} Site;
typedef LIST(Site) Sites;

/* NULL for any other. `name` gets the plain one: fopen for __fopen64_chk. */
const Callee *callee_named(Arena *arena, const char *symbol, const char **name);
