#include "ci/import/draft.h"

#include <ctype.h>

#include "base/path.h"

enum {
    LONGEST_NAME = 60 /* with room for a number, within the 64 of models' APIs */
};

void draft_free(Draft *draft)
{
    json_t *owned[] = {draft->server, draft->sources, draft->kept, draft->passed, draft->tools};
    for (size_t i = 0; i < COUNT(owned); i++)
        json_decref(owned[i]);
}

void draft_note(Draft *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    list_add(draft->arena, &draft->notes, arena_vformat(draft->arena, format, arguments));
    va_end(arguments);
}

void draft_add_path(Draft *draft, const char *key, const char *path)
{
    json_t *list = json_part(json_part(draft->server, "sandbox", json_object), key, json_array);
    size_t index;
    const json_t *known;
    json_array_foreach(list, index, known)
        if (path_within(path, json_string_value(known)))
            return;
    json_array_append_new(list, json_name(path));
}

bool draft_covers(const Draft *draft, const char *key, const char *path)
{
    size_t index;
    const json_t *grant;
    json_array_foreach(json_object_get(json_object_get(draft->server, "sandbox"), key), index,
                       grant)
        if (path_within(path_real(draft->arena, path),
                        path_real(draft->arena, json_string_value(grant))))
            return true;
    return false;
}

json_t *draft_add_source(Draft *draft, const char *endpoint)
{
    const char *name = free_name(draft->arena, draft->source_names, draft->name);
    json_t *source = json_pack("{ss s[o]}", "source", name, "endpoints", json_name(endpoint));
    json_array_append_new(draft->sources, source);
    json_array_append_new(json_part(draft->server, "source", json_array), json_string(name));
    return source;
}

const char *draft_path(const Draft *draft, const char *text)
{
    if (home_folder() && (equal(text, "~") || starts_with(text, "~/")))
        return path_extend(draft->arena, home_folder(), text + 1);
    const char *path = path_extend(draft->arena, "", path_join(draft->arena, draft->cwd, text));
    return *path ? path : "/";
}

char *plain_name(Arena *arena, const char *text)
{
    char *name = arena_format(arena, "%.*s", LONGEST_NAME, *text ? text : "_");
    for (char *at = name; *at; at++)
        *at = isalnum((unsigned char)*at) || (*at == '-' && at > name) ? *at : '_';
    return name;
}

const char *free_name(Arena *arena, json_t *taken, const char *name)
{
    const char *chosen = name;
    for (int number = 2; json_object_get(taken, chosen); number++)
        chosen = arena_format(arena, "%s_%d", name, number);
    json_object_set_new(taken, chosen, json_true());
    return chosen;
}
