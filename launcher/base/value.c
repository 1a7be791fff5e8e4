#include "base/value.h"

#include <ctype.h>
#include <stdint.h>

#define INTEGER_END 0x1p63

static json_t *map(const json_t *value, Replace *replace, const void *context, bool with_keys)
{
    if (!json_is_array(value) && !json_is_object(value))
        return replace(value, context) ?: json_incref((json_t *)value);
    json_t *copy = json_is_array(value) ? json_array() : json_object();
    size_t index;
    const char *key;
    json_t *item;
    json_array_foreach(value, index, item)
        json_array_append_new(copy, map(item, replace, context, with_keys));
    json_object_foreach((json_t *)value, key, item) {
        SCOPED_JSON json_t *name = with_keys ? json_string_nocheck(key) : NULL;
        SCOPED_JSON json_t *replaced = name ? replace(name, context) : NULL;
        json_object_set_new_nocheck(copy, json_string_value(replaced) ?: key,
                                    map(item, replace, context, with_keys));
    }
    return copy;
}

json_t *value_map(const json_t *value, Replace *replace, const void *context)
{
    return map(value, replace, context, false);
}

json_t *value_map_with_keys(const json_t *value, Replace *replace, const void *context)
{
    return map(value, replace, context, true);
}

bool value_holds(const char *name, const json_t *value, ValueTest *test, const void *context)
{
    size_t index;
    const char *key;
    json_t *item;
    json_array_foreach(value, index, item)
        if (value_holds(name, item, test, context))
            return true;
    json_object_foreach((json_t *)value, key, item)
        if (value_holds(key, item, test, context))
            return true;
    return test(name, value, context);
}

static json_t *as_integer(const json_t *value, const void *context)
{
    (void)context;
    double number = json_real_value(value);
    bool is_whole = json_is_real(value) && number >= -INTEGER_END && number < INTEGER_END &&
                    number == (double)(json_int_t)number;
    return is_whole ? json_integer((json_int_t)number) : NULL;
}

json_t *value_normal(const json_t *value)
{
    return value_map(value, as_integer, NULL);
}

const char *value_key(Arena *arena, const json_t *value)
{
    SCOPED_JSON json_t *normal = value_normal(value);
    SCOPED_MEMORY char *text =
        allocated(json_dumps(normal, JSON_COMPACT | JSON_ENCODE_ANY | JSON_SORT_KEYS));
    return arena_copy(arena, text);
}

const char *value_spelling(Arena *arena, const json_t *value)
{
    if (json_is_string(value))
        return json_string_value(value);
    if (json_is_real(value)) { /* the shorter of the two that gives the same number back */
        const char *brief = arena_format(arena, "%.15g", json_real_value(value));
        return strtod(brief, NULL) == json_real_value(value)
                   ? brief
                   : arena_format(arena, "%.17g", json_real_value(value));
    }
    SCOPED_MEMORY char *text = json_line(value);
    return arena_copy(arena, text);
}

const json_t *value_item(const json_t *value, size_t index)
{
    return json_is_array(value) ? json_array_get(value, index) : index ? NULL : value;
}

/* digits * 10^exponent, without its sign, and with no zero at the end of the digits. */
typedef struct {
    uint64_t digits;
    long exponent;
} Decimal;

static Decimal decimal_of(const json_t *number)
{
    SCOPED(arena_free) Arena arena = {0};
    Decimal decimal = {0};
    const char *at = value_spelling(&arena, number);
    for (bool is_fraction = false; *at && *at != 'e'; at++) {
        is_fraction = is_fraction || *at == '.';
        if (isdigit((unsigned char)*at)) {
            decimal.digits = decimal.digits * 10 + (uint64_t)(*at - '0');
            decimal.exponent -= is_fraction;
        }
    }
    decimal.exponent += *at ? strtol(at + 1, NULL, 10) : 0;
    for (; decimal.digits && decimal.digits % 10 == 0; decimal.digits /= 10)
        decimal.exponent++;
    return decimal;
}

bool value_is_multiple(const json_t *number, const json_t *of)
{
    Decimal whole = decimal_of(number);
    Decimal part = decimal_of(of);
    if (!whole.digits || !part.digits || whole.exponent < part.exponent)
        return !whole.digits;
    unsigned __int128 rest = whole.digits % part.digits;
    for (long zeros = whole.exponent - part.exponent; zeros > 0 && rest; zeros--)
        rest = rest * 10 % part.digits;
    return !rest;
}

const char *value_listed(Arena *arena, const json_t *value, const char *separator)
{
    if (!value || json_is_null(value) || json_is_string(value))
        return json_string_value(value) ?: "";
    if (!json_is_array(value) && !json_is_object(value)) {
        SCOPED_MEMORY char *text = json_line(value);
        return arena_copy(arena, text);
    }
    const char *list = "";
    size_t index;
    const char *key;
    json_t *item;
    json_array_foreach(value, index, item)
        list = arena_join(arena, list, separator, value_listed(arena, item, separator));
    json_object_foreach((json_t *)value, key, item)
        if (!json_is_null(item))
            list =
                arena_join(arena, list, separator,
                           arena_format(arena, "%s %s", key, value_listed(arena, item, separator)));
    return list;
}
