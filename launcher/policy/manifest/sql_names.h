/* The entries of a data source's lists: names with dots between, in which * is any text. A name may
 * stand in double quotes. */
#pragma once

#include "policy/manifest/decoder.h"

TextCheck check_table, check_column, check_function, check_setting, check_key_pattern;

typedef enum {
    CASE_AS_SQL, /* as it is written, or in lower case as SQL would take it without quotes */
    CASE_ANY,
} CaseRule;

/* How many names the entry has; 0 where it is malformed. */
size_t entry_length(const char *entry);
/* Those names, without their quotes. */
Strings entry_names(Arena *arena, const char *entry);
/* The entry for that table, with the quotes that it needs. `schema` may be NULL. */
const char *entry_for_table(Arena *arena, const char *schema, const char *name);
/* Whether its names are the last of `names`. A NULL among those stands for any. */
bool entry_matches(const char *entry, Strings names, CaseRule rule);
/* Whether the whole text matches, with no meaning for dots or quotes. */
bool wildcard_matches(const char *pattern, const char *text, CaseRule rule);
/* The same, letter for letter. */
bool glob_matches(const char *pattern, const char *text);

#define NAMES(...)                                                                                 \
    ((Strings){(const char *[]){__VA_ARGS__}, COUNT(((const char *[]){__VA_ARGS__}))})
