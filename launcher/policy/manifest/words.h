/* The words that stand for the manifest's enums, in any letter case. */
#pragma once

#include "policy/manifest/sandbox_types.h"

extern const Word FLAG_WORDS[];
extern const Word LEVEL_WORDS[];
extern const Word SIDE_EFFECT_WORDS[];
extern const Word STDIN_WORDS[];
extern const Word ON_VIOLATION_WORDS[];
extern const Word SYNC_WORDS[];
extern const Word MASK_WORDS[];
extern const Word CONSEQUENCE_WORDS[];
extern const Word FIELD_WORDS[]; /* in the order of CallField, and spelled as in the journal */

/* "use one of a, b, c", and the nearest of them to `typed`. */
const char *word_advice(Arena *arena, const Word *words, const char *typed);
