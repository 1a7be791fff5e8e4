/* The keywords that hand a value, or its members, on to other schemas. */
#include "policy/schema/check.h"

enum {
    MOST_WAYS_SHOWN = 4
};

static const Subschema *only_part(const Rule *rule)
{
    return rule->parts.items[0].schema;
}

bool fits_all(Check *check, const Rule *rule)
{
    for_each(part, rule->parts)
        if (!check_also(check, part->schema))
            return false;
    return true;
}

static size_t count_fitting(Check *check, const Rule *rule, size_t enough)
{
    size_t count = 0;
    for (size_t i = 0; i < rule->parts.count && count < enough; i++)
        count += check_quietly(check, rule->parts.items[i].schema);
    return count;
}

static bool show_the_ways(Check *check, const Rule *rule)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *ways = "";
    for (size_t i = 0; check->fault && i < rule->parts.count && i < MOST_WAYS_SHOWN; i++)
        if (!check_also(check, rule->parts.items[i].schema) && check->budget->work >= 0)
            ways =
                arena_format(&arena, "%s%s%.400s", ways, i ? "; or " : "", check->fault->message);
    return check_fail(check, rule->line, "must fit one of %zu forms: %s", rule->parts.count, ways);
}

/* Each part that fits evaluates its members, so where those count, all are tried. */
bool fits_any(Check *check, const Rule *rule)
{
    return count_fitting(check, rule, check->evaluated ? SIZE_MAX : 1) ||
           show_the_ways(check, rule);
}

bool fits_one(Check *check, const Rule *rule)
{
    size_t count = count_fitting(check, rule, 2);
    if (count > 1)
        return check_fail(check, rule->line, "must fit only one of the forms under oneOf");
    return count || show_the_ways(check, rule);
}

bool fits_not(Check *check, const Rule *rule)
{
    Check apart = *check;
    apart.evaluated = NULL;
    if (!check_quietly(&apart, only_part(rule)))
        return true;
    SCOPED_MEMORY char *form = check->fault ? json_line(rule->operand) : NULL;
    return check_fail(check, rule->line, "must not fit %.500s", form ?: "");
}

bool fits_condition(Check *check, const Rule *rule)
{
    bool holds = check_quietly(check, only_part(rule));
    const Rule *branch = subschema_rule(check->schema, holds ? "then" : "else");
    return !branch || check_also(check, only_part(branch));
}

bool fits_dependent_schemas(Check *check, const Rule *rule)
{
    check->budget->work -= (int64_t)rule->parts.count;
    for_each(part, rule->parts)
        if (json_object_get(check->value, part->name) && !check_also(check, part->schema))
            return false;
    return true;
}

static bool member_fits(Check *check, Check member, const Subschema *schema)
{
    bool fits = check_also(&member, schema);
    if (fits && check->evaluated)
        check->evaluated[member.index] = true;
    return fits;
}

static Check item_of(const Check *check, size_t index)
{
    return check_member(check, NULL, index, json_array_get(check->value, index));
}

bool prefix_items_fit(Check *check, const Rule *rule)
{
    for (size_t i = 0; i < rule->parts.count && i < json_array_size(check->value); i++)
        if (!member_fits(check, item_of(check, i), rule->parts.items[i].schema))
            return false;
    return true;
}

bool items_fit(Check *check, const Rule *rule)
{
    const Rule *prefix = subschema_rule(check->schema, "prefixItems");
    for (size_t i = prefix ? prefix->parts.count : 0; i < json_array_size(check->value); i++)
        if (!member_fits(check, item_of(check, i), only_part(rule)))
            return false;
    return true;
}

bool has_contained(Check *check, const Rule *rule)
{
    const Rule *lower = subschema_rule(check->schema, "minContains");
    const Rule *upper = subschema_rule(check->schema, "maxContains");
    json_int_t least = lower ? json_integer_value(lower->operand) : 1;
    json_int_t most = upper ? json_integer_value(upper->operand) : INT64_MAX;
    json_int_t count = 0;
    for (size_t i = 0; i < json_array_size(check->value); i++) {
        Check item = item_of(check, i);
        item.fault = NULL;
        count += member_fits(check, item, only_part(rule));
    }
    if (count >= least && count <= most)
        return true;
    SCOPED_MEMORY char *form = check->fault ? json_line(rule->operand) : NULL;
    return check_fail(check, rule->line, "must have at %s %lld of its items fit %.500s, not %lld",
                      count < least ? "least" : "most", count < least ? least : most, form ?: "",
                      count);
}

bool names_fit(Check *check, const Rule *rule)
{
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)check->value, name, value) {
        SCOPED_JSON json_t *as_value = json_string_nocheck(name);
        Check member = check_member(check, name, 0, as_value);
        member.is_of_name = true;
        if (!check_also(&member, only_part(rule)))
            return false;
    }
    return true;
}

static bool part_covers(Check *check, const Part *part, const char *name)
{
    check->budget->work--;
    return part->pattern.code
               ? regex_matches(&part->pattern, name, strlen(name), &check->budget->work)
               : equal(part->name, name);
}

static bool is_declared(Check *check, const char *name)
{
    for_each(rule, check->schema->rules)
        if (rule->keyword->holds == members_fit && rule->keyword->takes != TAKES_SCHEMA)
            for_each(part, rule->parts)
                if (part_covers(check, part, name))
                    return true;
    return false;
}

static bool is_unknown(Check *check, const Check *member, const Rule *rule)
{
    SCOPED(arena_free) Arena arena = {0};
    const Rule *known = check->fault ? subschema_rule(check->schema, "properties") : NULL;
    const char *names = "";
    for (size_t i = 0; known && i < known->parts.count && strlen(names) < 500; i++)
        names = arena_join(&arena, names, ", ", known->parts.items[i].name);
    return check_fail(member, rule->line, "must be left out%s%s",
                      *names ? "; the names here are " : "", names);
}

static bool property_fits(Check *check, Check member, const Rule *rule)
{
    if (rule->keyword->takes == TAKES_SCHEMA) /* additionalProperties */
        return is_declared(check, member.name) ||
               (only_part(rule)->is_false ? is_unknown(check, &member, rule)
                                          : member_fits(check, member, only_part(rule)));
    for_each(part, rule->parts)
        if (part_covers(check, part, member.name) && !member_fits(check, member, part->schema))
            return false;
    return true;
}

bool members_fit(Check *check, const Rule *rule)
{
    size_t index = 0;
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)check->value, name, value)
        if (--check->budget->work < 0 ||
            !property_fits(check, check_member(check, name, index++, value), rule))
            return false;
    return true;
}

bool rest_fits(Check *check, const Rule *rule)
{
    size_t index = 0;
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)check->value, name, value) {
        Check member = check_member(check, name, index++, value);
        if (!check->evaluated[member.index] && !member_fits(check, member, only_part(rule)))
            return false;
    }
    for (size_t i = 0; i < json_array_size(check->value); i++)
        if (!check->evaluated[i] && !member_fits(check, item_of(check, i), only_part(rule)))
            return false;
    return true;
}
