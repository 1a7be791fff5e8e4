/* The keywords that judge a value by itself. */
#include <unistr.h>

#include "policy/schema/check.h"
#include "policy/schema/formats.h"

static bool must(const Check *check, const Rule *rule, const char *relation, const char *sequel)
{
    SCOPED_MEMORY char *operand = check->fault ? json_line(rule->operand) : NULL;
    return check_fail(check, rule->line, "must %s %.500s%s", relation, operand ?: "", sequel);
}

static const char *type_of(const json_t *value)
{
    static const char *const NAMES[] = {
        [JSON_OBJECT] = "object",   [JSON_ARRAY] = "array", [JSON_STRING] = "string",
        [JSON_INTEGER] = "integer", [JSON_REAL] = "number", [JSON_TRUE] = "boolean",
        [JSON_FALSE] = "boolean",   [JSON_NULL] = "null",
    };
    double number = json_real_value(value); /* so large a one has no fraction */
    return number > 0x1p53 || number < -0x1p53 ? "integer" : NAMES[json_typeof(value)];
}

static bool is_of_type(const json_t *value, const Rule *rule)
{
    const json_t *type;
    for (size_t i = 0; (type = value_item(rule->operand, i)); i++)
        if (equal(json_string_value(type), type_of(value)) ||
            (equal(json_string_value(type), "number") && json_is_number(value)))
            return true;
    return false;
}

static bool would_fit_unquoted(const json_t *value, const Rule *rule)
{
    SCOPED_JSON json_t *unquoted = json_is_string(value) && json_string_length(value) <= 32
                                       ? json_loads(json_string_value(value), JSON_DECODE_ANY, NULL)
                                       : NULL;
    return unquoted && is_of_type(unquoted, rule);
}

bool has_type(Check *check, const Rule *rule)
{
    if (is_of_type(check->value, rule))
        return true;
    char sequel[64];
    snprintf(sequel, sizeof sequel, ", not \"%s\"%s", type_of(check->value),
             would_fit_unquoted(check->value, rule) ? "; remove its quotes" : "");
    return must(check, rule, "be of type", sequel);
}

bool is_const(Check *check, const Rule *rule)
{
    return json_equal(check->value, rule->operand) || must(check, rule, "be", "");
}

bool is_in_enum(Check *check, const Rule *rule)
{
    for (size_t i = 0; i < json_array_size(rule->operand); i++, check->budget->work--)
        if (json_equal(check->value, json_array_get(rule->operand, i)))
            return true;
    return must(check, rule, "be one of", "");
}

bool is_multiple(Check *check, const Rule *rule)
{
    check->budget->work -= 32;
    return value_is_multiple(check->value, rule->operand) ||
           must(check, rule, "be a multiple of", "");
}

/* A double cannot tell large integers apart. */
static long double exactly(const json_t *number)
{
    return json_is_integer(number) ? (long double)json_integer_value(number)
                                   : json_real_value(number);
}

static bool is_lower_bound(const Rule *rule)
{
    return strcasestr(rule->keyword->name, "min");
}

bool is_within_bound(Check *check, const Rule *rule)
{
    long double value = exactly(check->value);
    long double bound = exactly(rule->operand);
    bool is_exclusive = starts_with(rule->keyword->name, "exclusive");
    if (value == bound ? !is_exclusive : (value > bound) == is_lower_bound(rule))
        return true;
    if (is_lower_bound(rule))
        return must(check, rule, is_exclusive ? "be more than" : "be at least", "");
    return must(check, rule, is_exclusive ? "be less than" : "be at most", "");
}

bool has_size(Check *check, const Rule *rule)
{
    const json_t *value = check->value;
    size_t bytes = json_string_length(value);
    size_t bound = (size_t)json_integer_value(rule->operand);
    size_t size = json_is_string(value)
                      ? u8_mbsnlen((const uint8_t *)json_string_value(value), bytes)
                      : json_array_size(value) + json_object_size(value);
    check->budget->work -= (int64_t)bytes / 8;
    return (is_lower_bound(rule) ? size >= bound : size <= bound) ||
           check_fail(check, rule->line, "must have at %s %zu %s%s, not %zu",
                      is_lower_bound(rule) ? "least" : "most", bound,
                      json_is_string(value)  ? "character"
                      : json_is_array(value) ? "item"
                                             : "key",
                      bound == 1 ? "" : "s", size);
}

bool has_pattern(Check *check, const Rule *rule)
{
    const Regex *pattern = &rule->parts.items[0].pattern;
    return regex_matches(pattern, json_string_value(check->value), json_string_length(check->value),
                         &check->budget->work) ||
           check_fail(check, rule->line, "must match the pattern %.500s", pattern->text);
}

bool has_format(Check *check, const Rule *rule)
{
    const Format *format = format_find(json_string_value(rule->operand));
    check->budget->work -= (int64_t)json_string_length(check->value) / 8;
    return !format || format_takes(format, check->value) ||
           check_fail(check, rule->line, "must have the format %s, such as %s", format->name,
                      format->example);
}

bool has_unique_items(Check *check, const Rule *rule)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_JSON json_t *seen = json_object();
    for (size_t i = 0; json_is_true(rule->operand) && i < json_array_size(check->value); i++) {
        const char *key = value_key(&arena, json_array_get(check->value, i));
        check->budget->work -= 8 + (int64_t)strlen(key) / 2;
        if (json_object_get(seen, key))
            return check_fail(check, rule->line, "must not repeat an item, as item %zu does", i);
        json_object_set_new_nocheck(seen, key, json_null());
    }
    return true;
}

static bool has_all(Check *check, const Rule *rule, const json_t *names, const char *because)
{
    for (size_t i = 0; i < json_array_size(names); i++, check->budget->work--) {
        Check member = check_member(check, json_string_value(json_array_get(names, i)), 0, NULL);
        if (json_object_get(check->value, member.name))
            continue;
        return because ? check_fail(&member, rule->line, "is required along with `%s`", because)
                       : check_fail(&member, rule->line, "is required");
    }
    return true;
}

bool has_required(Check *check, const Rule *rule)
{
    return has_all(check, rule, rule->operand, NULL);
}

bool has_dependents(Check *check, const Rule *rule)
{
    const char *name;
    json_t *names;
    check->budget->work -= (int64_t)json_object_size(rule->operand);
    json_object_foreach(rule->operand, name, names)
        if (json_object_get(check->value, name) && !has_all(check, rule, names, name))
            return false;
    return true;
}
