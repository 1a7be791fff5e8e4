#include "base/strings.h"

#include <ctype.h>

bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && equal(text + length - strlen(suffix), suffix);
}

char *in_lower_case(Arena *arena, const char *text)
{
    char *copy = arena_copy(arena, text);
    for (char *at = copy; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return copy;
}

bool strings_contain(Strings strings, const char *text)
{
    for_each(item, strings)
        if (equal(*item, text))
            return true;
    return false;
}

long hex_number(const char *text, size_t digits)
{
    char copy[5] = "";
    for (size_t i = 0; i < digits; i++)
        if (!isxdigit((unsigned char)(copy[i] = text[i])))
            return -1;
    return strtol(copy, NULL, 16);
}
