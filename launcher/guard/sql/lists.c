#include "guard/sql/lists.h"

#include "guard/sql/harmless.h"

enum {
    MOST_LISTED_COLUMNS = 60
};

const char *qualified(Judge *judge, const char *schema, const char *name)
{
    return schema ? arena_format(judge->arena, "%s.%s", schema, name) : name;
}

static const char *tables_allowed(Judge *judge)
{
    Texts allowed = judge->terms->rules.allow_tables;
    return allowed.line ? arena_format(judge->arena, "this tool may use these tables: %s",
                                       texts_join(judge->arena, allowed))
                        : "this tool may use the other tables, and look up their columns in "
                          "information_schema";
}

void refuse_table(Judge *judge, const Relation *relation, const char *object, int line,
                  const char *hint)
{
    const char *message = arena_format(judge->arena, "permission denied for table %s: %s", object,
                                       tables_allowed(judge));
    object_to(judge, &(Objection){SQLSTATE_REFUSED, message, hint, relation->operation, object,
                                  line, .is_about_table = true});
}

static const char *denial_hint(Judge *judge, const char *key, const Text *entry)
{
    return arena_format(judge->arena, "%s names it as %s, and that beats every other list", key,
                        entry->text);
}

/* Its own name, and then each table that shares rows with it. False past the last. */
static bool relative_at(const Relation *relation, size_t *index, TableName *relative, bool only_own)
{
    *relative = (TableName){relation->schema, relation->name};
    for (const json_t *entry; *index; ++*index) {
        if (!(entry = json_array_get(json_object_get(relation->known, "relatives"), *index - 1)))
            return false;
        *relative = (TableName){json_string_value(json_array_get(entry, 0)) ?: "",
                                json_string_value(json_array_get(entry, 1)) ?: ""};
        if (!only_own || json_is_true(json_array_get(entry, 2)))
            break;
    }
    ++*index;
    return true;
}

void check_denied(Judge *judge, const Relation *relation)
{
    TableName relative;
    for (size_t index = 0; relative_at(relation, &index, &relative, relation->is_only);) {
        const Text *entry = rules_deny_table(&judge->terms->rules, relative.schema, relative.name);
        if (!entry)
            continue;
        const char *hint = denial_hint(judge, "deny_tables", entry);
        if (index > 1)
            hint = arena_format(judge->arena, "%s shares its data; %s", relation->shown, hint);
        refuse_table(judge, relation, qualified(judge, relative.schema, relative.name), entry->line,
                     hint);
        return;
    }
}

/* A partition, an index or a table's sequence goes with its table. */
void check_allowed(Judge *judge, const Relation *relation)
{
    Texts allowed = judge->terms->rules.allow_tables;
    TableName relative;
    if (!allowed.line || judge->view)
        return;
    for (size_t index = 0; relative_at(relation, &index, &relative, true);) {
        if (list_covers(judge, allowed, relative.schema, relative.name))
            return;
        if (!json_flag_at(relation->known, "is_part"))
            break;
    }
    refuse_table(judge, relation, relation->shown, allowed.line,
                 arena_format(judge->arena, "add %s to allow_tables of %s",
                              entry_for_table(judge->arena, relation->schema, relation->name),
                              judge->terms->owner));
}

bool is_system(const Judge *judge, const Relation *relation)
{
    const char *schema = relation->schema;
    if (judge->terms->is_portable && schema &&
        strings_contain(NAMES("mysql", "performance_schema", "sys", "information_schema"),
                        in_lower_case(judge->arena, schema)))
        return true;
    if (!judge->terms->catalogue && (wildcard_matches("pg_*", relation->name, CASE_ANY) ||
                                     wildcard_matches("sqlite_*", relation->name, CASE_ANY) ||
                                     wildcard_matches("pragma_*", relation->name, CASE_ANY) ||
                                     wildcard_matches("dbstat", relation->name, CASE_ANY)))
        return true;
    return schema && (starts_with(schema, "pg_") || equal(schema, "information_schema"));
}

static bool is_open_catalogue(const Judge *judge, const Relation *relation)
{
    const SqlTerms *terms = judge->terms;
    const char *name = relation->name;
    if (equal(relation->schema ?: "", "information_schema"))
        return terms->is_portable ? name_is_listed(PORTABLE_INFORMATION, name)
                                  : !name_is_listed(CLOSED_INFORMATION, name);
    if (terms->is_portable && (equal(name, "sqlite_master") || equal(name, "sqlite_schema")))
        return true;
    if (!equal(relation->schema ?: "pg_catalog", "pg_catalog"))
        return false;
    if (equal(name, "pg_settings") || equal(name, "pg_subscription"))
        return relation->known &&
               (equal(name, "pg_subscription") || !json_flag_at(relation->known, "holds_secret"));
    return name_is_listed(OPEN_CATALOGUES, name) ||
           (relation->known && name_is_listed(DATA_CATALOGUES, name) &&
            !table_rules_line(&terms->rules));
}

static const char *closed_hint(Judge *judge, const Relation *relation)
{
    return arena_format(
        judge->arena,
        "it may hold passwords or other sessions' data; to allow it, add %s in "
        "full to allow_tables of %s%s",
        relation->shown, judge->terms->owner,
        judge->terms->rules.allow_tables.line ? "" : ", beside \"*.*\" for all other tables");
}

/* Another is open only where `allow_tables` spells it out, and never one with tables' own values
 * while some of those are denied. */
void check_catalogue(Judge *judge, const Relation *relation)
{
    const RequestRules *rules = &judge->terms->rules;
    if (relation->operation == OPERATION_WRITE) {
        refuse_outright(
            judge, OPERATION_WRITE, relation->shown,
            "no tool may change the server's own tables; use SQL's statements for that");
        return;
    }
    bool holds_values = starts_with(relation->name, "pg_stats") ||
                        starts_with(relation->name, "pg_statistic") ||
                        !equal(relation->schema ?: "", "pg_catalog");
    bool is_closed = holds_values && (rules->deny_tables.count || rules->deny_columns.count);
    if (is_open_catalogue(judge, relation) ||
        (!is_closed && texts_contain(rules->allow_tables, relation->shown)))
        return;
    refuse_table(judge, relation, relation->shown, table_rules_line(rules),
                 is_closed ? "no grant can allow this: it holds values of tables that are denied"
                           : closed_hint(judge, relation));
}

static const Objection *column_denial(Judge *judge, const Relation *relation, const char *column)
{
    TableName relative;
    const RequestRules *rules = &judge->terms->rules;
    for (size_t index = 0; rules->deny_columns.count &&
                           relative_at(relation, &index, &relative, relation->is_only);) {
        const Text *entry = rules_deny_column(rules, relative.schema, relative.name, column);
        if (!entry)
            continue;
        Objection *denial = arena_alloc(judge->arena, sizeof *denial);
        *denial =
            (Objection){SQLSTATE_REFUSED, .hint = denial_hint(judge, "deny_columns", entry),
                        .object = qualified(judge, qualified(judge, relative.schema, relative.name),
                                            column ?: "*"),
                        .line = entry->line, .is_about_table = true};
        return denial;
    }
    return NULL;
}

static const Objection *derived_denial(Judge *judge, const Relation *relation, const char *column)
{
    const Objection *denial = column_denial(judge, relation, column);
    size_t index;
    const json_t *pair;
    json_array_foreach(json_object_get(relation->known, "derived"), index, pair)
        if (!denial && equal(json_string_value(json_array_get(pair, 0)) ?: "", column))
            denial =
                column_denial(judge, relation, json_string_value(json_array_get(pair, 1)) ?: "");
    if (!json_flag_at(relation->known, "holds_secret") ||
        !strings_contain(NAMES("subconninfo", "setconfig", "rolconfig", "useconfig"), column) ||
        texts_contain(judge->terms->rules.allow_tables, relation->shown))
        return denial;
    Objection *secret = arena_alloc(judge->arena, sizeof *secret);
    *secret = (Objection){SQLSTATE_REFUSED, .hint = closed_hint(judge, relation),
                          .object = qualified(judge, relation->shown, column)};
    return secret;
}

void explain_denials(Judge *judge, const Relation *relation, Columns columns)
{
    Texts open = {0};
    for_each(column, columns.list)
        if (!column->denial && open.count < MOST_LISTED_COLUMNS)
            list_add(judge->arena, &open, (Text){column->name});
    for_each(column, columns.list) {
        if (!column->denial)
            continue;
        Objection *denial = arena_alloc(judge->arena, sizeof *denial);
        *denial = *column->denial;
        denial->message = arena_format(
            judge->arena,
            "permission denied for column %s of %s: name each column that you need, without * or a "
            "whole row; this tool may use %s",
            column->name ?: "*", relation->shown,
            relation->known ? texts_join(judge->arena, open) : "the others");
        column->denial = denial;
    }
}

Columns columns_of(Judge *judge, const Relation *relation)
{
    Columns columns = {.is_open = !relation->known};
    size_t index;
    const json_t *name;
    json_array_foreach(json_object_get(relation->known, "columns"), index, name) {
        const char *text = json_string_value(name) ?: "";
        list_add(judge->arena, &columns.list,
                 (Column){text, derived_denial(judge, relation, text)});
    }
    for_each(entry, judge->terms->rules.deny_columns) {
        if (relation->known && !relation->may_get_columns)
            break;
        Strings names = entry_names(judge->arena, entry->text);
        const char *pattern = names.items[names.count - 1];
        const Objection *denial = column_denial(judge, relation, pattern);
        if (denial)
            list_add(judge->arena, &columns.list, (Column){pattern, denial, true});
    }
    return columns;
}
