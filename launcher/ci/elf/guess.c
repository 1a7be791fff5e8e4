#include "ci/elf/guess.h"

uint64_t guess_known_bits(const Guess *guess)
{
    uint64_t bits = guess->set_bits;
    for (size_t i = 0; i < guess->count; i++)
        bits |= guess->constants[i];
    return bits;
}

static void add_constant(Guess *guess, uint64_t value)
{
    for (size_t i = 0; i < guess->count; i++)
        if (guess->constants[i] == value)
            return;
    if (guess->count < MOST_CONSTANTS) {
        guess->constants[guess->count++] = value;
        return;
    }
    guess->set_bits |= value;
    guess->unknown_bits |= value;
}

bool guess_widen(Guess *to, const Guess *by)
{
    const Guess before = *to;
    for (size_t i = 0; i < by->count; i++)
        add_constant(to, by->constants[i]);
    to->parameters |= by->parameters;
    to->set_bits |= by->set_bits;
    to->unknown_bits |= by->unknown_bits;
    return to->count != before.count || to->parameters != before.parameters ||
           to->set_bits != before.set_bits || to->unknown_bits != before.unknown_bits;
}

static uint64_t compute(StepKind kind, uint64_t a, uint64_t b)
{
    return kind == STEP_ADD   ? a + b
           : kind == STEP_OR  ? a | b
           : kind == STEP_AND ? a & b
                              : a << b % 64;
}

/* What comes of the part that is not constant. Flags are made with these few operations. */
static Guess open_part(StepKind kind, const Guess *a, const Guess *b)
{
    if (kind == STEP_OR)
        return (Guess){.parameters = a->parameters | b->parameters,
                       .set_bits = guess_known_bits(a) | guess_known_bits(b),
                       .unknown_bits = a->unknown_bits | b->unknown_bits};
    if (kind == STEP_AND && guess_is_closed(a))
        return open_part(kind, b, a);
    if (kind == STEP_ADD || !guess_is_exact(b))
        return ANYTHING;
    uint64_t by = b->constants[0];
    /* A parameter that loses its low bits, or moves them, no longer says what is asked for. */
    bool keeps_parameters = kind == STEP_AND && (by & 3) == 3;
    uint64_t unknown = a->parameters && !keeps_parameters ? UINT64_MAX : a->unknown_bits;
    return (Guess){.parameters = keeps_parameters ? a->parameters : 0,
                   .set_bits = compute(kind, a->set_bits, by),
                   .unknown_bits = compute(kind, unknown, by)};
}

Guess guess_after(StepKind kind, const Guess *a, const Guess *b)
{
    Guess result = *a;
    if (kind == STEP_EITHER)
        guess_widen(&result, b);
    if (kind == STEP_EITHER || kind == STEP_MOVE)
        return result;
    result = guess_is_closed(a) && guess_is_closed(b) ? (Guess){0} : open_part(kind, a, b);
    for (size_t i = 0; i < a->count; i++)
        for (size_t j = 0; j < b->count; j++)
            add_constant(&result, compute(kind, a->constants[i], b->constants[j]));
    return result.count || !guess_is_closed(&result) ? result : guess_exactly(0);
}
