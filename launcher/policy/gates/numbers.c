#include "policy/gates/numbers.h"

#include <ctype.h>
#include <float.h>

#include "base/buffer.h"
#include "base/json_scan.h"
#include "base/value.h"

typedef struct {
    Arena *arena;
    const char *at;
    Numbers numbers;
} Reading;

/* The text is valid JSON, so outside strings only a number starts with a digit or a minus. */
static const char *next_number(Reading *reading)
{
    const char *at = reading->at;
    while (*at != '-' && !isdigit((unsigned char)*at))
        at = *at == '"' ? scan_loosely(at) : at + 1;
    reading->at = scan_loosely(at);
    return arena_slice(reading->arena, at, (size_t)(reading->at - at));
}

static void read_numbers(Reading *reading, const json_t *value)
{
    size_t index;
    const char *key;
    json_t *item;
    if (json_is_number(value))
        list_add(reading->arena, &reading->numbers, (WrittenNumber){value, next_number(reading)});
    json_array_foreach(value, index, item)
        read_numbers(reading, item);
    json_object_foreach((json_t *)value, key, item)
        read_numbers(reading, item);
}

Numbers numbers_as_written(Arena *arena, Bytes text, const json_t *parsed)
{
    Reading reading = {arena, text.data};
    read_numbers(&reading, parsed);
    return reading.numbers;
}

/* NULL where the value is not the next of those that are left. */
static const char *take(Numbers *left, const json_t *value)
{
    if (!left->count || left->items->value != value)
        return NULL;
    left->count--;
    return left->items++->text;
}

static size_t significant_digits(const char *text)
{
    size_t count = 0;
    size_t with_zeros = 0;
    for (text += strspn(text, "-0."); *text && !strchr("eE", *text); text++) {
        with_zeros += *text != '.';
        count = strchr("0.", *text) ? count : with_zeros;
    }
    return count;
}

static json_t *keep_digits(const json_t *value, const void *left)
{
    const char *text = take((Numbers *)left, value);
    return text && json_is_real(value) && significant_digits(text) > DBL_DIG ? json_string(text)
                                                                             : NULL;
}

json_t *numbers_keep_digits(Numbers numbers, const json_t *value)
{
    return value_map(value, keep_digits, &numbers);
}

static void add_leaf(Buffer *text, const json_t *value)
{
    SCOPED_MEMORY char *line = json_line(value);
    buffer_add_text(text, line);
}

static void add_value(Buffer *text, Numbers *left, const json_t *value)
{
    if (!json_is_array(value) && !json_is_object(value)) {
        const char *written = take(left, value);
        written ? buffer_add_text(text, written) : add_leaf(text, value);
        return;
    }
    size_t index = 0;
    const char *key;
    json_t *item;
    buffer_add_text(text, json_is_array(value) ? "[" : "{");
    json_array_foreach(value, index, item) {
        buffer_add_text(text, index ? "," : "");
        add_value(text, left, item);
    }
    json_object_foreach((json_t *)value, key, item) {
        SCOPED_JSON json_t *name = json_string_nocheck(key);
        buffer_add_text(text, index++ ? "," : "");
        add_leaf(text, name);
        buffer_add_text(text, ":");
        add_value(text, left, item);
    }
    buffer_add_text(text, json_is_array(value) ? "]" : "}");
}

Bytes numbers_write_json(Arena *arena, Numbers numbers, const json_t *value)
{
    SCOPED(buffer_free) Buffer text = {0};
    add_value(&text, &numbers, value);
    return (Bytes){arena_slice(arena, text.data, text.size), text.size};
}
