#include "base/ecma.h"

#include <sys/param.h>
#include <unictype.h>

#include "base/buffer.h"

#define SPACE "\\t-\\r\\p{Z}\\ufeff"
#define LINE_END "\\n\\r\\u2028\\u2029"
#define ANYTHING "\\x00-\\u{10ffff}"

/* PCRE2 takes \v for a set, and inside a class it misjudges a negated set beside a property. */
static const struct {
    char letter;
    const char *alone;
    const char *in_class;
} ESCAPES[] = {
    {'v', "\\x0b", "\\x0b"},
    {'s', "[" SPACE "]", SPACE},
    {'S', "[^" SPACE "]",
     "\\x00-\\x08\\x0e-\\x1f!-\\x9f\\xa1-\\u167f\\u1681-\\u1fff\\u200b-\\u2027\\u202a-\\u202e"
     "\\u2030-\\u205e\\u2060-\\u2fff\\u3001-\\ufefe\\uff00-\\u{10ffff}"},
    {'D', "\\D", "\\x00-/:-\\u{10ffff}"},
    {'W', "\\W", "\\x00-/:-@\\x5b-\\x5e`{-\\u{10ffff}"},
};

typedef struct {
    Arena *arena;
    const char *at;
    Buffer out;
    unsigned depth;
    uint64_t
        dot_takes_all; /* under PCRE2's (?s): a bit for each open group, the innermost lowest */
} Translation;

static void replace(Translation *translation, size_t size, const char *text)
{
    buffer_add_text(&translation->out, text);
    translation->at += size;
}

static void keep(Translation *translation, size_t size)
{
    buffer_add(&translation->out, translation->at, size);
    translation->at += size;
}

/* Of \uXXXX; else 0. */
static unsigned long code_unit(const char *text)
{
    return starts_with(text, "\\u") ? (unsigned long)MAX(hex_number(text + 2, 4), 0) : 0;
}

/* PCRE2 knows a general category only by its short name. */
static const char *property_name(const char *name)
{
    static const char *const ALIASES[][2] = {
        {"digit", "Nd"},         {"punct", "P"},      {"cntrl", "Cc"},
        {"Combining_Mark", "M"}, {"Assigned", "^Cn"},
    };
    if (starts_with(name, "gc=") || starts_with(name, "General_Category="))
        name = strchr(name, '=') + 1;
    for (size_t i = 0; i < COUNT(ALIASES); i++)
        if (equal(name, ALIASES[i][0]))
            return ALIASES[i][1];
    uc_general_category_t category = uc_general_category_byname(name);
    return category.bitmask ? uc_general_category_name(category) ?: name : name;
}

static void translate_escape(Translation *translation, bool is_in_class)
{
    Arena *arena = translation->arena;
    const char *at = translation->at;
    for (size_t i = 0; i < COUNT(ESCAPES); i++)
        if (at[1] == ESCAPES[i].letter) {
            replace(translation, 2, is_in_class ? ESCAPES[i].in_class : ESCAPES[i].alone);
            return;
        }
    const char *close = at[1] && strchr("pP", at[1]) && at[2] == '{' ? strchr(at, '}') : NULL;
    if (close) {
        const char *name = property_name(arena_slice(arena, at + 3, (size_t)(close - at - 3)));
        replace(translation, (size_t)(close + 1 - at), arena_format(arena, "%.3s%s}", at, name));
    } else if (code_unit(at) >> 10 == 0xd800 >> 10 && code_unit(at + 6) >> 10 == 0xdc00 >> 10) {
        unsigned long code =
            0x10000 + ((code_unit(at) & 0x3ff) << 10) + (code_unit(at + 6) & 0x3ff);
        replace(translation, 12, arena_format(arena, "\\u{%lx}", code));
    } else if (at[1] == 'Q') {
        keep(translation, (size_t)((strstr(at, "\\E") ?: at + strlen(at)) - at));
    } else {
        keep(translation, strnlen(at, at[1] == 'c' ? 3 : 2));
    }
}

static bool is_set(const char *text)
{
    return *text == '\\' && text[1] && strchr("dDsSwWpP", text[1]);
}

/* The size of [:alpha:] or the like, where a class goes on to its end after it; else 0. */
static size_t posix_class(const char *text)
{
    size_t name = starts_with(text, "[:") ? strspn(text + 2, "^abcdefghijklmnopqrstuvwxyz") : 0;
    return name >= 4 && starts_with(text + 2 + name, ":]") && strchr(text + 4 + name, ']')
               ? name + 4
               : 0;
}

static void translate_class(Translation *translation)
{
    if (starts_with(translation->at, "[]")) { /* PCRE2's own takes no quantifier */
        replace(translation, 2, "[^" ANYTHING "]");
        return;
    }
    keep(translation, translation->at[1] == '^' ? 2 : 1);
    for (bool follows_set = false; *translation->at && *translation->at != ']';) {
        const char *at = translation->at;
        /* Beside a set a hyphen is itself, and the others could open a POSIX class. */
        bool is_literal = *at == '-' ? follows_set || is_set(at + 1) : strchr("[:.=", *at) != NULL;
        follows_set = is_set(at);
        if (*at == '\\') {
            translate_escape(translation, true);
        } else if (posix_class(at)) {
            keep(translation, posix_class(at));
        } else {
            replace(translation, 0, is_literal ? "\\" : "");
            keep(translation, 1);
        }
    }
    keep(translation, strnlen(translation->at, 1));
}

static void open_group(Translation *translation)
{
    const char *flags = translation->at + 2;
    size_t size = translation->at[1] == '?' ? strspn(flags, "imnsxJU^-") : 0;
    uint64_t *modes = &translation->dot_takes_all;
    if (!size || flags[size] != ')') {
        translation->depth++;
        *modes = *modes << 1 | (*modes & 1);
    }
    const char *dot_flag = memchr(flags, 's', size);
    if (dot_flag || (size && *flags == '^'))
        *modes =
            (*modes & ~UINT64_C(1)) | (dot_flag && !memchr(flags, '-', (size_t)(dot_flag - flags)));
    keep(translation, size && flags[size] == ')' ? size + 3 : 1);
}

/* To a search, a leading `.*` adds nothing but quadratic work. */
static void skip_any_start(Translation *translation)
{
    const char *at = translation->at;
    if (translation->depth || !starts_with(at, ".*"))
        return;
    at += at[2] == '?' ? 3 : 2;
    if (!*at || !strchr("*+?{", *at))
        translation->at = at;
}

const char *ecma_to_pcre(Arena *arena, const char *pattern)
{
    Translation translation = {arena, pattern};
    skip_any_start(&translation);
    for (char next; (next = *translation.at);) {
        if (next == '\\') {
            translate_escape(&translation, false);
        } else if (next == '[') {
            translate_class(&translation);
        } else if (next == '(') {
            open_group(&translation);
        } else if (next == '.' && !(translation.dot_takes_all & 1)) {
            replace(&translation, 1, "[^" LINE_END "]");
        } else {
            keep(&translation, 1);
            if (next == '|')
                skip_any_start(&translation);
            if (next == ')' && translation.depth) {
                translation.depth--;
                translation.dot_takes_all >>= 1;
            }
        }
    }
    const char *translated = arena_copy(arena, buffer_text(&translation.out));
    buffer_free(&translation.out);
    return translated;
}
