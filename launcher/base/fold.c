#include "base/fold.h"

#include <ctype.h>
#include <unicase.h>
#include <unictype.h>
#include <uninorm.h>
#include <unistr.h>

#include "base/text.h"

enum {
    DOTLESS_I = 0x131, /* Java takes this, and i with a dot of its own, for i */
    DOT_ABOVE = 0x307,
};

static bool is_ascii(const char *text)
{
    while (*text && isascii((unsigned char)*text))
        text++;
    return !*text;
}

static char *fold_unicode(Arena *arena, const char *text)
{
    size_t size;
    SCOPED_MEMORY uint8_t *folded = allocated(
        u8_casefold((const uint8_t *)text, strlen(text), NULL, UNINORM_NFKC, NULL, &size));
    char *kept = arena_alloc(arena, size + 1);
    char *end = kept;
    for (size_t at = 0; at < size;) {
        ucs4_t character;
        size_t length = (size_t)u8_mbtouc(&character, folded + at, size - at);
        bool is_dot = character == DOT_ABOVE && end > kept && end[-1] == 'i';
        if (character == DOTLESS_I || uc_is_property_white_space(character))
            *end++ = character == DOTLESS_I ? 'i' : ' ';
        else if (!is_dot && !uc_is_property_default_ignorable_code_point(character))
            end = mempcpy(end, folded + at, length);
        at += length;
    }
    *end = '\0';
    return kept;
}

static bool is_blank(char character)
{
    return character && (unsigned char)character <= ' ';
}

const char *fold_text(Arena *arena, const char *text)
{
    char *folded = is_ascii(text) ? in_lower_case(arena, text) : fold_unicode(arena, text);
    for (char *end = folded + strlen(folded); end > folded && is_blank(end[-1]);)
        *--end = '\0';
    while (is_blank(*folded))
        folded++;
    return folded;
}

static const char *past_joiners(const char *text)
{
    while (*text == '_' || *text == '-' || is_blank(*text))
        text++;
    return text;
}

const char *fold_name(Arena *arena, const char *name)
{
    char *folded = (char *)fold_text(arena, name);
    char *end = folded;
    for (const char *at = folded; *(at = past_joiners(at)); at++)
        *end++ = *at;
    *end = '\0';
    return folded;
}

bool names_alike(const char *a, const char *b)
{
    const char *in_a = past_joiners(a);
    const char *in_b = past_joiners(b);
    while (*in_a && tolower((unsigned char)*in_a) == tolower((unsigned char)*in_b)) {
        in_a = past_joiners(in_a + 1);
        in_b = past_joiners(in_b + 1);
    }
    if (isascii((unsigned char)*in_a) && isascii((unsigned char)*in_b))
        return *in_a == *in_b;
    SCOPED(arena_free) Arena arena = {0};
    return equal(fold_name(&arena, a), fold_name(&arena, b));
}
