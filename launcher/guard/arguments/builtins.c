#include "guard/arguments/builtins.h"

#include <fnmatch.h>

#define OF_TABLES "table_info|table_xinfo|table_list|index_list|foreign_key_list"
#define OF_SCHEMA OF_TABLES "|index_info|index_xinfo"
#define OF_DATABASE                                                                                \
    "database_list|collation_list|function_list|module_list|pragma_list|compile_options|"          \
    "user_version|schema_version|data_version|application_id|encoding|page_size|page_count|"       \
    "freelist_count|journal_mode"
#define AGGREGATES "string_agg|median|percentile?(_cont|_disc)|jsonb_group_*|decimal_sum"

static bool is_among(const char *name, const char *pattern)
{
    return fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

bool pragma_is_harmless(const char *name, const char *value)
{
    return is_among(name, "@(" OF_SCHEMA "|busy_timeout|foreign_keys|case_sensitive_like)") ||
           (!value && is_among(name, "@(" OF_DATABASE "|query_only)"));
}

bool pragma_describes_table(const char *name)
{
    return is_among(name, "@(" OF_TABLES ")");
}

bool function_is_forbidden(const char *name)
{
    return is_among(name, "@(load_extension|fts3_tokenizer|rtreecheck)");
}

bool function_is_harmless(const char *name)
{
    return is_among(name, "@(" AGGREGATES "|regexp?(i)|concat?(_ws)|if|unhex|unistr?(_quote)|"
                          "octet_length|timediff|json_@(pretty|error_position)|sha1|sha3|"
                          "jsonb?(_@(array|extract|insert|object|patch|remove|replace|set))|"
                          "decimal?(_add|_sub|_mul|_cmp)|base64)");
}

Strings harmless_table_functions(Arena *arena)
{
    Strings names = {0};
    char *pragmas = arena_copy(arena, OF_SCHEMA "|" OF_DATABASE);
    for (const char *name; (name = strsep(&pragmas, "|"));)
        list_add(arena, &names, arena_format(arena, "pragma_%s", name));
    list_add(arena, &names, "json_each");
    list_add(arena, &names, "json_tree");
    list_add(arena, &names, "generate_series");
    return names;
}

static int connect_series(sqlite3 *connection, void *context, int count, const char *const *words,
                          sqlite3_vtab **table, char **error)
{
    (void)context, (void)count, (void)words, (void)error;
    *table = allocate(sizeof **table);
    return sqlite3_declare_vtab(connection,
                                "CREATE TABLE x(value, start HIDDEN, stop HIDDEN, step HIDDEN)");
}

static int plan_series(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    (void)table, (void)plan;
    return SQLITE_OK;
}

static int free_series(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static int open_series(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table, (void)cursor;
    return SQLITE_ERROR;
}

void builtins_set_up(sqlite3 *connection)
{
    static const char *kept[] = {"fts3",      "fts4",    "fts4aux",   "fts3tokenize",
                                 "fts5",      "rtree",   "fts5vocab", "rtree_i32",
                                 "json_each", "geopoly", "json_tree", NULL};
    static const sqlite3_module SERIES = {.xConnect = connect_series,
                                          .xBestIndex = plan_series,
                                          .xDisconnect = free_series,
                                          .xOpen = open_series};
    sqlite3_drop_modules(connection, kept);
    sqlite3_create_module(connection, "generate_series", &SERIES, NULL);
}

static void take_nothing(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)context, (void)count, (void)values;
}

static void give_nothing(sqlite3_context *context)
{
    (void)context;
}

bool builtins_add_stand_in(sqlite3 *connection, const char *function)
{
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
    if (is_among(function, "@(" AGGREGATES ")"))
        return !sqlite3_create_window_function(connection, function, -1, flags, NULL, take_nothing,
                                               give_nothing, give_nothing, take_nothing, NULL);
    return !sqlite3_create_function(connection, function, -1, flags, NULL, take_nothing, NULL,
                                    NULL);
}
