/* The keywords that hand a value, or its members, on to other schemas. */
#include "policy/schema/trial.h"

enum {
    MOST_WAYS_SHOWN = 4
};

static const Subschema *only_part(const Rule *rule)
{
    return rule->parts.items[0].schema;
}

bool fits_all(Trial *trial, const Rule *rule)
{
    for_each(part, rule->parts)
        if (!trial_also(trial, part->schema))
            return false;
    return true;
}

static size_t count_fitting(Trial *trial, const Rule *rule, size_t enough)
{
    size_t count = 0;
    for (size_t i = 0; i < rule->parts.count && count < enough; i++)
        count += trial_quietly(trial, rule->parts.items[i].schema);
    return count;
}

static bool show_the_ways(Trial *trial, const Rule *rule)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *ways = "";
    for (size_t i = 0; trial->fault && i < rule->parts.count && i < MOST_WAYS_SHOWN; i++)
        if (!trial_also(trial, rule->parts.items[i].schema) && trial->effort->work >= 0)
            ways =
                arena_format(&arena, "%s%s%.400s", ways, i ? "; or " : "", trial->fault->message);
    return trial_fail(trial, rule->line, "must fit one of %zu forms: %s", rule->parts.count, ways);
}

/* Each part that fits evaluates its members, so where those count, all are tried. */
bool fits_any(Trial *trial, const Rule *rule)
{
    return count_fitting(trial, rule, trial->evaluated ? SIZE_MAX : 1) ||
           show_the_ways(trial, rule);
}

bool fits_one(Trial *trial, const Rule *rule)
{
    size_t count = count_fitting(trial, rule, 2);
    if (count > 1)
        return trial_fail(trial, rule->line, "must fit only one of the forms under oneOf");
    return count || show_the_ways(trial, rule);
}

bool fits_not(Trial *trial, const Rule *rule)
{
    Trial apart = *trial;
    apart.evaluated = NULL;
    if (!trial_quietly(&apart, only_part(rule)))
        return true;
    SCOPED_MEMORY char *form = trial->fault ? json_line(rule->operand) : NULL;
    return trial_fail(trial, rule->line, "must not fit %.500s", form ?: "");
}

bool fits_condition(Trial *trial, const Rule *rule)
{
    bool holds = trial_quietly(trial, only_part(rule));
    const Rule *branch = subschema_rule(trial->schema, holds ? "then" : "else");
    return !branch || trial_also(trial, only_part(branch));
}

bool fits_dependent_schemas(Trial *trial, const Rule *rule)
{
    trial->effort->work -= (int64_t)rule->parts.count;
    for_each(part, rule->parts)
        if (json_object_get(trial->value, part->name) && !trial_also(trial, part->schema))
            return false;
    return true;
}

static bool member_fits(Trial *trial, Trial member, const Subschema *schema)
{
    bool fits = trial_also(&member, schema);
    if (fits && trial->evaluated)
        trial->evaluated[member.index] = true;
    return fits;
}

static Trial item_of(const Trial *trial, size_t index)
{
    return trial_member(trial, NULL, index, json_array_get(trial->value, index));
}

bool prefix_items_fit(Trial *trial, const Rule *rule)
{
    for (size_t i = 0; i < rule->parts.count && i < json_array_size(trial->value); i++)
        if (!member_fits(trial, item_of(trial, i), rule->parts.items[i].schema))
            return false;
    return true;
}

bool items_fit(Trial *trial, const Rule *rule)
{
    const Rule *prefix = subschema_rule(trial->schema, "prefixItems");
    for (size_t i = prefix ? prefix->parts.count : 0; i < json_array_size(trial->value); i++)
        if (!member_fits(trial, item_of(trial, i), only_part(rule)))
            return false;
    return true;
}

bool has_contained(Trial *trial, const Rule *rule)
{
    const Rule *lower = subschema_rule(trial->schema, "minContains");
    const Rule *upper = subschema_rule(trial->schema, "maxContains");
    json_int_t least = lower ? json_integer_value(lower->operand) : 1;
    json_int_t most = upper ? json_integer_value(upper->operand) : INT64_MAX;
    json_int_t count = 0;
    for (size_t i = 0; i < json_array_size(trial->value); i++) {
        Trial item = item_of(trial, i);
        item.fault = NULL;
        count += member_fits(trial, item, only_part(rule));
    }
    if (count >= least && count <= most)
        return true;
    SCOPED_MEMORY char *form = trial->fault ? json_line(rule->operand) : NULL;
    return trial_fail(trial, rule->line, "must have at %s %lld of its items fit %.500s, not %lld",
                      count < least ? "least" : "most", count < least ? least : most, form ?: "",
                      count);
}

bool names_fit(Trial *trial, const Rule *rule)
{
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)trial->value, name, value) {
        SCOPED_JSON json_t *as_value = json_string_nocheck(name);
        Trial member = trial_member(trial, name, 0, as_value);
        member.is_of_name = true;
        if (!trial_also(&member, only_part(rule)))
            return false;
    }
    return true;
}

static bool part_covers(Trial *trial, const Part *part, const char *name)
{
    trial->effort->work--;
    return part->pattern.code
               ? regex_matches(&part->pattern, name, strlen(name), &trial->effort->work)
               : equal(part->name, name);
}

static bool is_declared(Trial *trial, const char *name)
{
    for_each(rule, trial->schema->rules)
        if (rule->keyword->holds == members_fit && rule->keyword->takes != TAKES_SCHEMA)
            for_each(part, rule->parts)
                if (part_covers(trial, part, name))
                    return true;
    return false;
}

static bool is_unknown(Trial *trial, const Trial *member, const Rule *rule)
{
    SCOPED(arena_free) Arena arena = {0};
    const Rule *known = trial->fault ? subschema_rule(trial->schema, "properties") : NULL;
    const char *names = "";
    for (size_t i = 0; known && i < known->parts.count && strlen(names) < 500; i++)
        names = arena_join(&arena, names, ", ", known->parts.items[i].name);
    return trial_fail(member, rule->line, "must be left out%s%s",
                      *names ? "; the names here are " : "", names);
}

static bool fits_as_additional(Trial *trial, Trial member, const Rule *rule)
{
    if (is_declared(trial, member.name))
        return true;
    return only_part(rule)->is_false ? is_unknown(trial, &member, rule)
                                     : member_fits(trial, member, only_part(rule));
}

static bool fits_as_declared(Trial *trial, Trial member, const Rule *rule)
{
    for_each(part, rule->parts)
        if (part_covers(trial, part, member.name) && !member_fits(trial, member, part->schema))
            return false;
    return true;
}

bool members_fit(Trial *trial, const Rule *rule)
{
    size_t index = 0;
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)trial->value, name, value) {
        Trial member = trial_member(trial, name, index++, value);
        if (--trial->effort->work < 0 ||
            !(rule->keyword->takes == TAKES_SCHEMA ? fits_as_additional(trial, member, rule)
                                                   : fits_as_declared(trial, member, rule)))
            return false;
    }
    return true;
}

bool rest_fits(Trial *trial, const Rule *rule)
{
    size_t index = 0;
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)trial->value, name, value) {
        Trial member = trial_member(trial, name, index++, value);
        if (!trial->evaluated[member.index] && !member_fits(trial, member, only_part(rule)))
            return false;
    }
    for (size_t i = 0; i < json_array_size(trial->value); i++)
        if (!trial->evaluated[i] && !member_fits(trial, item_of(trial, i), only_part(rule)))
            return false;
    return true;
}
