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

/* NULL for any other. `name` gets the plain one: fopen for __fopen64_chk. */
const Callee *callee_named(Arena *arena, const char *symbol, const char **name);
