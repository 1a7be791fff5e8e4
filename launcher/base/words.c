#include "base/words.h"

#include <stddef.h>
#include <strings.h>

const Word *word_find(const Word *words, const char *text)
{
    for (; words->word; words++)
        if (strcasecmp(words->word, text) == 0)
            return words;
    return NULL;
}

const char *word_name(const Word *words, int value)
{
    while (words->word && words->value != value)
        words++;
    return words->word;
}
