#include "cli/show.h"

void show_field(const json_t *object, const char *key)
{
    SCOPED(arena_free) Arena arena = {0};
    const json_t *value = json_object_get(object, key);
    /* Only quotes keep these apart. */
    bool is_exact =
        (equal(key, "command") && json_array_size(value)) || (equal(key, "arguments") && value);
    SCOPED_MEMORY char *exact = is_exact ? json_line(value) : NULL;
    const char *text = exact ?: value_listed(&arena, value, ", ");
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
