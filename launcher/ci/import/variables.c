#include "ci/import/variables.h"

#include <ctype.h>

#include "base/path.h"

const char *variable_name(Arena *arena, const char *text)
{
    char *name = arena_format(arena, "%s%s", isdigit((unsigned char)*text) ? "_" : "", text);
    for (char *at = name; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)toupper((unsigned char)*at) : '_';
    return name;
}

static const char *folder_named(const ClientFile *client, const char *name)
{
    return equal(name, "workspaceFolder") || equal(name, "workspaceRoot") || equal(name, "cwd") ||
                   equal(name, "CLAUDE_PROJECT_DIR")
               ? client->workspace
           : equal(name, "workspaceFolderBasename")           ? path_name(client->workspace)
           : equal(name, "userHome")                          ? home_folder()
           : equal(name, "pathSeparator") || equal(name, "/") ? "/"
                                                              : NULL;
}

static void take_input(Arena *arena, const ClientFile *client, const char *id, Reference *found)
{
    found->variable = variable_name(arena, arena_format(arena, "input_%s", id));
    found->value = getenv(found->variable);
    found->is_asked = true;
    size_t index;
    const json_t *input;
    json_array_foreach(client->inputs, index, input)
        if (equal(json_text_at(input, "id"), id) && !json_flag_at(input, "password")) {
            found->value = found->value ?: json_string_at(input, "default");
            found->is_asked = !found->value;
        }
}

Reference reference_next(Arena *arena, const ClientFile *client, const char *text)
{
    const char *start = strstr(text, "${");
    const char *end = start ? strchr(start, '}') : NULL;
    if (!end)
        return (Reference){0};
    char *name = arena_slice(arena, start + 2, (size_t)(end - start - 2));
    char *fallback = strstr(name, ":-");
    if (fallback)
        *fallback = '\0';
    Reference found = {start, end + 1, .value = folder_named(client, name),
                       .has_default = fallback};
    if (starts_with(name, "input:")) {
        take_input(arena, client, name + strlen("input:"), &found);
    } else if (!found.value) {
        found.variable = name + (starts_with(name, "env:") ? strlen("env:") : 0);
        found.value = getenv(found.variable) ?: fallback ? fallback + 2 : NULL;
    }
    return found;
}

const char *references_fill(Arena *arena, const ClientFile *client, const char *text, Error *error)
{
    SCOPED(buffer_free) Buffer filled = {0};
    for (Reference found; (found = reference_next(arena, client, text)).start; text = found.end) {
        if (!found.value) {
            error_set(error, REASON_USAGE, 0, "it needs $%.100s; set that, and import again",
                      found.variable);
            return NULL;
        }
        buffer_add(&filled, text, (size_t)(found.start - text));
        buffer_add_text(&filled, found.value);
    }
    buffer_add_text(&filled, text);
    return arena_copy(arena, buffer_text(&filled));
}
