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
} Guess;

#define ANYTHING ((Guess){.unknown_bits = UINT64_MAX})

static inline Guess guess_exactly(uint64_t value)
{
    return (Guess){1, {value}};
}

/* Whether the constants are all that it can be. */
static inline bool guess_is_closed(const Guess *guess)
{
    return !(guess->parameters | guess->set_bits | guess->unknown_bits);
}

static inline bool guess_is_exact(const Guess *guess)
{
    return guess->count == 1 && guess_is_closed(guess);
}

/* All that is set in some constant, or in `set_bits`. */
uint64_t guess_known_bits(const Guess *guess);
/* Returns whether `to` has grown. */
bool guess_widen(Guess *to, const Guess *by);
/* For the steps from STEP_MOVE to STEP_EITHER. */
Guess guess_after(StepKind kind, const Guess *a, const Guess *b);
