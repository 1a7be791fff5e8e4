/* Hides one value. */
#pragma once

#include "base/buffer.h"
#include "base/json_scan.h"
#include "policy/manifest/data_rules.h"

enum {
    HASH_DIGITS = 16
};

/* Adds what stands for a string, a number or a boolean: a JSON string. `key` is for MASK_HASH. */
void mask_value(Buffer *output, Span value, MaskKind kind, const char *key);
