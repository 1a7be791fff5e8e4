/* The plain values of a manifest. Each keeps the line that it came from, so that a refusal can name
 * it. Line 0 means that the manifest left the setting out. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

/* A list for which being empty and being left out differ. */
#define DECLARED(Type)                                                                             \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t count;                                                                              \
        int line;                                                                                  \
    }

typedef struct {
    const char *text;
    int line;
} Text;
typedef DECLARED(Text) Texts;

enum {
    CHOICE_INVALID = -1 /* only in a manifest that has failed to load */
};

/* A flag, or a value of one of the manifest's enums. */
typedef struct {
    int value;
    int line;
} Choice;
typedef LIST(Choice) Choices;

/* As a limit, 0 is `none`. */
typedef struct {
    uint64_t value;
    int line;
} Amount;

static inline void amount_default(Amount *amount, uint64_t value)
{
    amount->value = amount->line ? amount->value : value;
}

/* `text` may be NULL, which no list holds. */
bool texts_contain(Texts texts, const char *text);
bool texts_contain_caseless(Texts texts, const char *text);
/* As names_alike() has it. */
bool texts_contain_alike(Texts texts, const char *name);
/* Whether a list lets `text` through, as one that is left out does. */
bool texts_admit(Texts texts, const char *text);
Strings texts_strings(Arena *arena, Texts texts);
/* "a, b, c" for a message, cut where it grows long; or "none". */
const char *texts_join(Arena *arena, Texts texts);
