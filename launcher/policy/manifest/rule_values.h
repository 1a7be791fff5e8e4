/* Decoders for the values that only the gates' keys have. */
#pragma once

#include "policy/manifest/decoder.h"

Decoder decode_rates, decode_number, decode_values, decode_patterns, decode_value_rules,
    decode_added_approval, decode_uid;

/* A rule that allows nothing yet, for an argument in the singular and the plural. */
ValueRule value_rule_for(Arena *arena, const char *argument);
