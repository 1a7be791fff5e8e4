#include "policy/gates/table_lists.h"

#include "base/fold.h"
#include "policy/gates/checks.h"
#include "policy/gates/table_rules.h"
#include "policy/plan/requests.h"

static const char *full_name(Arena *arena, UsedTable table)
{
    return table.schema ? arena_format(arena, "%s.%s", table.schema, table.name) : table.name;
}

static const char *usual_schema(UsedTable table)
{
    return table.is_sqlite ? "main" : "public";
}

static bool is_in_usual_schema(UsedTable table)
{
    return !table.schema || equal(table.schema, "public") || equal(table.schema, "main");
}

/* A name without a schema may be of any. */
static bool rule_denies(Arena *arena, const ValueRule *rule, UsedTable table, int64_t *work)
{
    const char *name = fold_text(arena, table.name);
    const char *full = fold_text(arena, full_name(arena, table));
    *work -= (int64_t)rule->values.count;
    for_each(value, rule->values) {
        const char *denied = fold_text(arena, value->text);
        if (equal(denied, name) || equal(denied, full) ||
            ends_with(denied, arena_format(arena, ".%s", full)))
            return true;
    }
    table.schema = table.schema ?: usual_schema(table);
    for_each(pattern, rule->patterns)
        if (pattern_forbids(pattern, table.name, work) ||
            pattern_forbids(pattern, full_name(arena, table), work))
            return true;
    return false;
}

/* SQL takes a name without quotes in lower case. */
static bool rule_names(Arena *arena, const ValueRule *rule, const char *name, bool has_no_case,
                       int64_t *work)
{
    for_each(value, rule->values)
        if (has_no_case
                ? strcasecmp(value->text, name) == 0
                : equal(value->text, name) || equal(in_lower_case(arena, value->text), name))
            return true;
    const char *other = has_no_case ? in_lower_case(arena, name) : name;
    for_each(pattern, rule->patterns)
        if (regex_matches(pattern, name, strlen(name), work) ||
            regex_matches(pattern, other, strlen(other), work))
            return true;
    return false;
}

static bool rule_allows(Arena *arena, const ValueRule *rule, UsedTable table, int64_t *work)
{
    table.schema = table.schema ?: usual_schema(table);
    return rule_names(arena, rule, full_name(arena, table), table.is_sqlite, work) ||
           (is_in_usual_schema(table) &&
            rule_names(arena, rule, table.name, table.is_sqlite, work));
}

static bool list_allows(Arena *arena, Texts allowed, UsedTable table)
{
    return !allowed.line ||
           list_names(allowed, table.schema ?: usual_schema(table),
                      table.is_sqlite ? in_lower_case(arena, table.name) : table.name,
                      is_in_usual_schema(table));
}

static const char *only_those_of(Arena *arena, const ValueRule *rule)
{
    Texts patterns = {0};
    for_each(pattern, rule->patterns)
        list_add(arena, &patterns, (Text){pattern->text});
    return arena_format(arena, "use only %s: %s",
                        patterns.count ? "tables that match one of" : "these tables",
                        texts_join(arena, patterns.count ? patterns : rule->values));
}

const char *allowed_tables(Arena *arena, const Tool *tool, const RequestRules *rules)
{
    for_each(rule, tool->gates.value_rules)
        if (is_table_rule(rule) && !rule->forbids)
            return only_those_of(arena, rule);
    return rules->allow_tables.line
               ? only_those_of(arena, &(ValueRule){.values = rules->allow_tables})
               : NULL;
}

static int denying_line(const Tool *tool, const RequestRules *rules, UsedTable table, int64_t *work)
{
    SCOPED(arena_free) Arena arena = {0};
    for_each(rule, tool->gates.value_rules)
        if (is_table_rule(rule) && rule->forbids &&
            (rule_denies(&arena, rule, table, work) || *work < 0))
            return rule->line;
    const Text *entry = rules_deny_table(rules, table.schema, table.name);
    return entry ? entry->line : 0;
}

TableVerdict table_verdict(Arena *arena, const Tool *tool, const RequestRules *rules,
                           UsedTable table, int64_t *work)
{
    int line = denying_line(tool, rules, table, work);
    if (line)
        return (TableVerdict){*work < 0 ? "could not be checked within the match limit"
                                        : "is denied",
                              allowed_tables(arena, tool, rules) ?: "use other tables", line};
    if (!table.is_named)
        return (TableVerdict){0};
    for_each(rule, tool->gates.value_rules)
        if (is_table_rule(rule) && !rule->forbids &&
            (!rule_allows(arena, rule, table, work) || *work < 0))
            return (TableVerdict){"is not allowed", only_those_of(arena, rule), rule->line};
    if (list_allows(arena, rules->allow_tables, table))
        return (TableVerdict){0};
    return (TableVerdict){"is not allowed", allowed_tables(arena, &(Tool){0}, rules),
                          rules->allow_tables.line};
}
