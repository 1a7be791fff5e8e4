/* What a register may hold at one place, over all the ways that lead there. */
#pragma once

#include "ci/elf/machine.h"

enum {
    MOST_CONSTANTS = 8
};

/* It is one of the constants; or made of `parameters`, `set_bits` and `unknown_bits`. Zero is a
 * place that nothing leads to. */
typedef struct {
    size_t count;
    uint64_t constants[MOST_CONSTANTS];
    uint64_t parameters;   /* a bit for each register, as the function was given it */
    uint64_t set_bits;     /* that the code itself sets on some way */
    uint64_t unknown_bits; /* that come from where nobody can follow */
} ValueSet;

#define ANYTHING ((ValueSet){.unknown_bits = UINT64_MAX})

static inline ValueSet value_set_exactly(uint64_t value)
{
    return (ValueSet){1, {value}};
}

/* Whether the constants are all that it can be. */
static inline bool value_set_is_closed(const ValueSet *set)
{
    return !(set->parameters | set->set_bits | set->unknown_bits);
}

static inline bool value_set_is_exact(const ValueSet *set)
{
    return set->count == 1 && value_set_is_closed(set);
}

/* All that is set in some constant, or in `set_bits`. */
uint64_t value_set_known_bits(const ValueSet *set);
/* Returns whether `to` has grown. */
bool value_set_widen(ValueSet *to, const ValueSet *by);
/* For the steps from STEP_MOVE to STEP_EITHER. */
ValueSet value_set_after(StepKind kind, const ValueSet *a, const ValueSet *b);
