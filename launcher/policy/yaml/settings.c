#include "policy/yaml/settings.h"

#include "base/fold.h"
#include "base/strings.h"

enum {
    LONGEST_LISTING = 600
};

bool texts_contain(Texts texts, const char *text)
{
    for_each(item, texts)
        if (text && equal(item->text, text))
            return true;
    return false;
}

bool texts_contain_caseless(Texts texts, const char *text)
{
    for_each(item, texts)
        if (strcasecmp(item->text, text) == 0)
            return true;
    return false;
}

bool texts_contain_alike(Texts texts, const char *name)
{
    for_each(item, texts)
        if (names_alike(item->text, name))
            return true;
    return false;
}

bool texts_admit(Texts texts, const char *text)
{
    return !texts.line || texts_contain(texts, text);
}

Strings texts_strings(Arena *arena, Texts texts)
{
    Strings strings = {0};
    for_each(item, texts)
        list_add(arena, &strings, item->text);
    return strings;
}

const char *texts_join(Arena *arena, Texts texts)
{
    const char *list = "";
    for_each(item, texts) {
        if (strlen(list) + strlen(item->text) > LONGEST_LISTING)
            return arena_join(arena, list, ", ", "...");
        list = arena_join(arena, list, ", ", item->text);
    }
    return texts.count ? list : "none";
}
