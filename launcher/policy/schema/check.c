#include "policy/schema/check.h"

enum {
    DEEPEST_CHECK = 1024
};

const Rule *subschema_rule(const Subschema *schema, const char *keyword)
{
    for_each(rule, schema->rules)
        if (equal(rule->keyword->name, keyword))
            return rule;
    return NULL;
}

/* A part without a name goes by its number. */
const Subschema *rule_part(const Rule *rule, const char *name)
{
    char *end;
    size_t number = strtoul(name, &end, 10);
    for_each(part, rule->parts)
        if (part->name ? equal(part->name, name)
                       : *name && !*end && number == (size_t)(part - rule->parts.items))
            return part->schema;
    return NULL;
}

static bool is_redacted(const Check *check)
{
    return check && ((check->name && texts_contain(check->budget->redacted, check->name)) ||
                     is_redacted(check->parent));
}

/* Output and redacted arguments may hold data in their names too, so only those that the schema has
 * are shown. */
static const char *name_of(const Check *check)
{
    if (!check->value || !(check->budget->piece || is_redacted(check->parent)))
        return check->name;
    const Rule *properties = subschema_rule(check->parent->schema, "properties");
    return properties && rule_part(properties, check->name) ? check->name : "*";
}

static const char *place_of(Arena *arena, const Check *check)
{
    if (!check->parent)
        return "";
    const char *above = place_of(arena, check->parent);
    return check->name ? arena_format(arena, "%s%s%.100s", above, *above ? "." : "", name_of(check))
                       : arena_format(arena, "%s[%zu]", above, check->index);
}

static const char *place_in_output(Arena *arena, const Check *check)
{
    const Piece *piece = check->budget->piece;
    const char *whole = piece->kind == PIECE_LINE
                            ? arena_format(arena, "row %zu of the output", piece->index + 1)
                            : "the output";
    return check->parent
               ? arena_format(arena, "%s`%.300s` in %s", check->is_of_name ? "the name of " : "",
                              place_of(arena, check), whole)
               : whole;
}

bool check_fail(const Check *check, int line, const char *format, ...)
{
    if (!check->fault)
        return false;
    SCOPED(arena_free) Arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    const char *rest = arena_vformat(&arena, format, arguments);
    va_end(arguments);
    if (check->budget->piece)
        return fail_at(check->fault, REASON_OUTPUT_MISMATCH, line, "%s %s",
                       place_in_output(&arena, check), rest);
    if (!check->parent)
        return fail_at(check->fault, REASON_SCHEMA_MISMATCH, line, "the arguments %s", rest);
    return fail_at(check->fault, REASON_SCHEMA_MISMATCH, line, "the %sargument `%.300s` %s",
                   check->is_of_name ? "name of the " : "", place_of(&arena, check), rest);
}

static bool concerns(About about, const json_t *value)
{
    return about == ABOUT_NUMBER   ? json_is_number(value)
           : about == ABOUT_STRING ? json_is_string(value)
           : about == ABOUT_ARRAY  ? json_is_array(value)
                                   : about != ABOUT_OBJECT || json_is_object(value);
}

static bool rules_hold(Check *check)
{
    if (check->schema->is_false)
        return check_fail(check, check->schema->line, "must be left out");
    for_each(rule, check->schema->rules)
        if (rule->keyword->holds && concerns(rule->keyword->about, check->value) &&
            (--check->budget->work < 0 || !rule->keyword->holds(check, rule)))
            return false;
    return true;
}

/* Only a schema that fits has evaluated anything. */
bool check_also(const Check *check, const Subschema *schema)
{
    Budget *budget = check->budget;
    bool tracks = check->evaluated || schema->tracks_members;
    size_t members = tracks ? json_array_size(check->value) + json_object_size(check->value) : 0;
    budget->work = budget->depth > DEEPEST_CHECK ? -1 : budget->work - 1 - (int64_t)members / 8;
    if (budget->work < 0)
        return false;
    SCOPED_MEMORY bool *evaluated = tracks ? allocate(members) : NULL;
    Check inner = *check;
    inner.schema = schema;
    inner.evaluated = evaluated;
    budget->depth++;
    bool fits = rules_hold(&inner);
    budget->depth--;
    for (size_t i = 0; fits && check->evaluated && evaluated && i < members; i++)
        check->evaluated[i] |= evaluated[i];
    return fits;
}

bool check_quietly(const Check *check, const Subschema *schema)
{
    Check quiet = *check;
    quiet.fault = NULL;
    return check_also(&quiet, schema);
}

Check check_member(const Check *check, const char *name, size_t index, const json_t *value)
{
    return (Check){check->budget,   check->fault, .value = value,
                   .parent = check, .name = name, .index = index};
}
