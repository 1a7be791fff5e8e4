#include "policy/gates/table_rules.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/fold.h"
#include "base/value.h"

/* The start of a statement or a subquery. This only tells SQL from prose, and reads none of it. */
#define STATEMENT                                                                                  \
    ".*?(?=^|[(;]|\\b[aefijpu])" /* to pass over most places quickly */                            \
    "(?:(?:^|[(;]|\\b(?:union|except|intersect)\\s+(?:all\\s|distinct\\s)?|"                       \
    "\\b(?:explain|analy[sz]e|plan)\\s)(?:\\s|/\\*.{0,200}?\\*/|--[^\\n]*\\n)*+"                   \
    "(?:(?:select|delete)\\b.{0,2000}?\\bfrom\\b(?!\\s+(?:the|our|your|th[ie]se?)\\s+\\w)|"        \
    "(?:insert|replace|merge)\\s+into\\s|update\\s+\\S+\\s+set\\s|"                                \
    "(?:drop|alter|create|truncate)\\s+table\\s|copy\\s+\\S+\\s+(?:to|from)\\s+(?:'|std|program)|" \
    "with\\s+(?:recursive\\s+)?\\w+\\s*(?:\\([^()]{0,500}\\))?\\s*as\\s*(?:\\w++\\s*){0,2}\\(|"    \
    "(?:table|truncate)\\s+[^\\s;]++\\s*;\\s*$)|\\b(?:in|exists|any|from|join)\\s*\\(\\s*"         \
    "table\\s|"                                                                                    \
    "\\bjoin\\s+\\S+\\s+(?:\\w+\\s+){0,2}(?:on\\s+[^\\s=]+\\s*=|using\\s*\\()).*"

bool is_table_rule(const ValueRule *rule)
{
    return names_alike(rule->noun, "table");
}

bool names_a_table(const char *key)
{
    return fnmatch("@(?(*[-_.])table|*Table)?(s|?([-_])[nN]ame?(s))", key, FNM_EXTMATCH) == 0;
}

static bool is_of_name(char character)
{
    return isalnum((unsigned char)character) || character == '_' ||
           !isascii((unsigned char)character);
}

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; *word && (at = strstr(at, word)); at++)
        if ((at == text || !is_of_name(at[-1])) && !is_of_name(at[strlen(word)]))
            return true;
    return false;
}

static bool is_plain_name(const char *text)
{
    while (is_of_name(*text) || *text == '.')
        text++;
    return !*text;
}

/* `hr.pay` may be what `pay` means, and the reverse. It is not `archive.pay`. */
static bool may_mean(const char *text, const char *denied)
{
    const char *dot = strrchr(denied, '.');
    if (dot && strchr(text, '.') && is_plain_name(text))
        return has_word(text, denied);
    return has_word(text, dot ? dot + 1 : denied);
}

static bool has_matching_word(Arena *arena, const Regex *pattern, const char *text, int64_t *work)
{
    char *words = arena_copy(arena, text);
    for (const char *word; *work >= 0 && (word = strsep(&words, " \t\r\n.,\"'`[]"));)
        if (*word && regex_matches(pattern, word, strlen(word), work))
            return true;
    return false;
}

bool table_may_be_denied(const ValueRule *rule, const char *text, int64_t *work)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *folded = fold_text(&arena, text);
    if (strstr(folded, "u&\"")) /* PostgreSQL's escapes can spell any name */
        return true;
    *work -= (int64_t)(rule->values.count * strlen(folded) / 64);
    for_each(denied, rule->values)
        if (*work >= 0 && may_mean(folded, fold_text(&arena, denied->text)))
            return true;
    for_each(pattern, rule->patterns)
        if (has_matching_word(&arena, pattern, folded, work))
            return true;
    return false;
}

typedef struct {
    Regex statement;
    int64_t *work;
} Search;

static bool is_sql(const Search *search, const char *text, size_t size)
{
    int64_t *work = search->work;
    return size && (*work < 0 || regex_matches(&search->statement, text, size, work) || *work < 0);
}

static bool is_sql_value(const char *name, const json_t *value, const void *search)
{
    size_t size = json_string_length(value);
    return (size && (names_alike(name, "sql") || names_alike(name, "stmt"))) ||
           is_sql(search, json_string_value(value), size);
}

const char *table_sql_place(const json_t *arguments, Strings command, int64_t *work)
{
    SCOPED(arena_free) Arena arena = {0};
    Search search = {{STATEMENT}, work};
    regex_compile(&arena, &search.statement, REGEX_FORBIDDING);
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)arguments, name, value)
        if (value_holds(name, value, is_sql_value, &search))
            return name;
    for_each(word, command)
        if (is_sql(&search, *word, strlen(*word)))
            return "--";
    return NULL;
}

json_t *arguments_but_sql(const Tool *tool, json_t *arguments)
{
    json_t *others = json_object();
    const char *name;
    json_t *value;
    json_object_foreach(arguments, name, value)
        if (!texts_contain_alike(tool->gates.sql_arguments, name))
            json_object_set(others, name, value);
    return others;
}
