#include "cli/lock_change.h"

#include "base/value.h"

enum {
    CONTEXT = 60 /* bytes on each side of what differs */
};

/* NULL for no value. A text with a NUL is shown as JSON, so that it does not end there. */
static const char *text_of(Arena *arena, const json_t *value)
{
    const char *text = json_string_value(value);
    if (!value || (text && strlen(text) == json_string_length(value)))
        return text;
    SCOPED_MEMORY char *json = json_line(value);
    return arena_copy(arena, json);
}

/* Leaves out what both texts share at their ends. Each line has a margin, so that none of a
 * server's can pass for one of Reach's. */
static void print_side(Arena *arena, char sign, const char *text, size_t head, size_t tail)
{
    const char *start = text + (head > CONTEXT ? head - CONTEXT : 0);
    const char *end = strchr(text, '\0') - (tail > CONTEXT ? tail - CONTEXT : 0);
    while (start > text && !strchr(" \n", start[-1]))
        start--;
    end += strcspn(end, " \n");
    char *lines = arena_format(arena, "%s%.*s%s", start > text ? "... " : "", (int)(end - start),
                               start, *end ? " ..." : "");
    for (const char *line; (line = strsep(&lines, "\n"));)
        print_line(stdout, "      %c %s", sign, line);
}

static void print_values(const json_t *old_value, const json_t *new_value)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *old = text_of(&arena, old_value);
    const char *new = text_of(&arena, new_value);
    size_t old_size = strlen(old ?: "");
    size_t new_size = strlen(new ?: "");
    size_t shortest = old_size < new_size ? old_size : new_size;
    size_t head = 0;
    size_t tail = 0;
    while (old && new &&head < shortest && old[head] == new[head])
        head++;
    while (old && new &&head + tail < shortest &&
           old[old_size - 1 - tail] == new[new_size - 1 - tail])
        tail++;
    if (old)
        print_side(&arena, '-', old, head, tail);
    if (new)
        print_side(&arena, '+', new, head, tail);
}

void print_lock_change(Arena *arena, const json_t *change, bool shows_added)
{
    const char *what = json_text_at(change, "change");
    const char *users = value_listed(arena, json_object_get(change, "used_by"), ", ");
    bool is_added = equal(what, "added");
    bool is_removed = equal(what, "removed");
    print_line(stdout, "%c %s %s: %s %s (%s%s)",
               is_added     ? '+'
               : is_removed ? '-'
                            : '~',
               json_text_at(change, "kind"), json_text_at(change, "name"), what,
               json_text_at(change, "tool"), *users ? "used by " : "not in the manifest", users);
    if (is_removed || (is_added && !shows_added))
        return;
    size_t index;
    const json_t *field;
    json_array_foreach(json_object_get(change, "fields"), index, field) {
        print_line(stdout, "    %s", json_text_at(field, "path"));
        print_values(json_object_get(field, "old"), json_object_get(field, "new"));
    }
}
