#include "ci/elf/value_set.h"

uint64_t value_set_known_bits(const ValueSet *set)
{
    uint64_t bits = set->set_bits;
    for (size_t i = 0; i < set->count; i++)
        bits |= set->constants[i];
    return bits;
}

static void add_constant(ValueSet *set, uint64_t value)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->constants[i] == value)
            return;
    if (set->count < MOST_CONSTANTS) {
        set->constants[set->count++] = value;
        return;
    }
    set->set_bits |= value;
    set->unknown_bits |= value;
}

bool value_set_widen(ValueSet *to, const ValueSet *by)
{
    const ValueSet before = *to;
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
static ValueSet open_part(StepKind kind, const ValueSet *a, const ValueSet *b)
{
    if (kind == STEP_OR)
        return (ValueSet){.parameters = a->parameters | b->parameters,
                          .set_bits = value_set_known_bits(a) | value_set_known_bits(b),
                          .unknown_bits = a->unknown_bits | b->unknown_bits};
    if (kind == STEP_AND && value_set_is_closed(a))
        return open_part(kind, b, a);
    if (kind == STEP_ADD || !value_set_is_exact(b))
        return ANYTHING;
    uint64_t by = b->constants[0];
    /* A parameter that loses its low bits, or moves them, no longer says what is asked for. */
    bool keeps_parameters = kind == STEP_AND && (by & 3) == 3;
    uint64_t unknown = a->parameters && !keeps_parameters ? UINT64_MAX : a->unknown_bits;
    return (ValueSet){.parameters = keeps_parameters ? a->parameters : 0,
                      .set_bits = compute(kind, a->set_bits, by),
                      .unknown_bits = compute(kind, unknown, by)};
}

ValueSet value_set_after(StepKind kind, const ValueSet *a, const ValueSet *b)
{
    ValueSet result = *a;
    if (kind == STEP_EITHER)
        value_set_widen(&result, b);
    if (kind == STEP_EITHER || kind == STEP_MOVE)
        return result;
    result =
        value_set_is_closed(a) && value_set_is_closed(b) ? (ValueSet){0} : open_part(kind, a, b);
    for (size_t i = 0; i < a->count; i++)
        for (size_t j = 0; j < b->count; j++)
            add_constant(&result, compute(kind, a->constants[i], b->constants[j]));
    return result.count || !value_set_is_closed(&result) ? result : value_set_exactly(0);
}
