#include "cli/show.h"

const char *show_value(Arena *arena, const json_t *value, const char *separator)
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
        list = arena_join(arena, list, separator, show_value(arena, item, separator));
    json_object_foreach((json_t *)value, key, item)
        if (!json_is_null(item))
            list =
                arena_join(arena, list, separator,
                           arena_format(arena, "%s %s", key, show_value(arena, item, separator)));
    return list;
}

void show_field(const json_t *object, const char *key)
{
    SCOPED(arena_free) Arena arena = {0};
    const json_t *value = json_object_get(object, key);
    /* Only quotes keep these apart. */
    bool is_exact =
        (equal(key, "command") && json_array_size(value)) || (equal(key, "arguments") && value);
    SCOPED_MEMORY char *exact = is_exact ? json_line(value) : NULL;
    const char *text = exact ?: show_value(&arena, value, ", ");
    if (*text)
        print_line(stdout, "%-17s %s", key, text);
}

void show_fields(json_t *object)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
        show_field(object, key);
}
