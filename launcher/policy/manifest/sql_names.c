#include "policy/manifest/sql_names.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/strings.h"
#include "policy/yaml/syntax.h"

enum {
    MOST_NAMES = 3,
    LONGEST_NAME = 255,
};

typedef struct {
    char names[MOST_NAMES][LONGEST_NAME + 1];
    size_t count;
} Entered;

static bool split(const char *text, Entered *entry)
{
    for (entry->count = 0; entry->count < MOST_NAMES; text++) {
        bool is_quoted = *text == '"';
        size_t length = strcspn(text += is_quoted, is_quoted ? "\"" : "\".");
        if (!length || length > LONGEST_NAME || (is_quoted && !text[length]) ||
            (!is_quoted && (*text == ' ' || text[length - 1] == ' ')))
            return false;
        snprintf(entry->names[entry->count++], LONGEST_NAME + 1, "%.*s", (int)length, text);
        text += length + is_quoted;
        if (*text != '.')
            return !*text;
    }
    return false;
}

size_t entry_length(const char *entry)
{
    Entered entered;
    return split(entry, &entered) ? entered.count : 0;
}

Strings entry_names(Arena *arena, const char *entry)
{
    Entered entered;
    Strings names = {0};
    size_t count = split(entry, &entered) ? entered.count : 0;
    for (size_t i = 0; i < count; i++)
        list_add(arena, &names, arena_copy(arena, entered.names[i]));
    return names;
}

static bool matches_as(const char *pattern, const char *text, bool lowers_pattern, bool lowers_text)
{
    const char *star = NULL;
    const char *resumed = NULL;
    while (*text) {
        int wanted = (unsigned char)*pattern;
        int given = (unsigned char)*text;
        if (wanted == '*') {
            star = ++pattern;
            resumed = text;
        } else if ((lowers_pattern ? tolower(wanted) : wanted) ==
                   (lowers_text ? tolower(given) : given)) {
            pattern++;
            text++;
        } else if (star) {
            pattern = star;
            text = ++resumed;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

bool glob_matches(const char *pattern, const char *text)
{
    return matches_as(pattern, text, false, false);
}

bool wildcard_matches(const char *pattern, const char *text, CaseRule rule)
{
    return matches_as(pattern, text, true, rule == CASE_ANY) || glob_matches(pattern, text);
}

bool entry_matches(const char *entry, Strings names, CaseRule rule)
{
    Entered entered;
    if (!split(entry, &entered) || entered.count > names.count)
        return false;
    const char **last = names.items + names.count - entered.count;
    for (size_t i = 0; i < entered.count; i++)
        if (last[i] && !wildcard_matches(entered.names[i], last[i], rule))
            return false;
    return true;
}

/* What is refused here would be taken letter for letter, and so would deny nothing. */
static bool has_names(const char *text, size_t least, size_t most)
{
    size_t length = entry_length(text);
    return length >= least && length <= most && !syntax_lookalike(text) &&
           (strchr(text, '"') || (!strpbrk(text, ",;%?`'[]()\\^ ")));
}

const char *check_table(const char *text)
{
    return has_names(text, 1, 2) ? NULL
                                 : "is not one table; write TABLE or SCHEMA.TABLE, with * for any "
                                   "text, and a name with other signs as '\"Order Items\"'";
}

const char *check_column(const char *text)
{
    return has_names(text, 2, 3) ? NULL
                                 : "is not one column; write TABLE.COLUMN or SCHEMA.TABLE.COLUMN, "
                                   "with * for any text, as in \"*.password\"";
}

const char *check_function(const char *text)
{
    return has_names(text, 1, 2) ? NULL
                                 : "is not one function; write NAME or SCHEMA.NAME, with * for any "
                                   "text, and without its arguments";
}

const char *check_setting(const char *text)
{
    return fnmatch("+([a-zA-Z0-9_.*])", text, FNM_EXTMATCH) == 0
               ? NULL
               : "is not one setting; write its name, with * for any text, as in \"app.*\"";
}

const char *check_key_pattern(const char *text)
{
    return *text && !strstr(text, ", ") ? NULL
                                        : "is not one pattern; write a list, such as [\"order:*\"]";
}

static const char *quoted_if_odd(Arena *arena, const char *name)
{
    return strchr(name, '.') || check_table(name) ? arena_format(arena, "\"%s\"", name) : name;
}

const char *entry_for_table(Arena *arena, const char *schema, const char *name)
{
    return arena_join(arena, schema ? quoted_if_odd(arena, schema) : "", ".",
                      quoted_if_odd(arena, name));
}
