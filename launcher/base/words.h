/* The words that stand for an enum's values, in any letter case. */
#pragma once

/* A list of these ends with a NULL word. The first word for a value is its name. */
typedef struct {
    const char *word;
    int value;
} Word;

const Word *word_find(const Word *words, const char *text);
const char *word_name(const Word *words, int value);
