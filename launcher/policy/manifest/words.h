/* The words that stand for the manifest's enums, in any letter case. */
#pragma once

#include "base/memory.h"

/* A list of these ends with a NULL word. The first word for a value is its name. */
typedef struct {
    const char *word;
    int value;
} Word;

extern const Word FLAG_WORDS[];
extern const Word LEVEL_WORDS[];
extern const Word SIDE_EFFECT_WORDS[];
extern const Word STDIN_WORDS[];
extern const Word ON_VIOLATION_WORDS[];
extern const Word SYNC_WORDS[];
extern const Word PROMISE_WORDS[];
extern const Word MASK_WORDS[];
extern const Word CONSEQUENCE_WORDS[];
extern const Word FIELD_WORDS[]; /* in the order of CallField, and spelled as in the journal */

const Word *word_find(const Word *words, const char *text);
const char *word_name(const Word *words, int value);
/* "use one of a, b, c", and the nearest of them to `typed`. */
const char *word_advice(Arena *arena, const Word *words, const char *typed);
