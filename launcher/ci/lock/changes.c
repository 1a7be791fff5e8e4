#include "ci/lock/changes.h"

#include "base/text.h"

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static Strings keys_of_both(Arena *arena, const json_t *old, const json_t *new)
{
    Strings keys = {0};
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)old, key, value)
        list_add(arena, &keys, key);
    json_object_foreach((json_t *)new, key, value)
        if (!json_object_get(old, key))
            list_add(arena, &keys, key);
    if (keys.count)
        qsort(keys.items, keys.count, sizeof *keys.items, by_name);
    return keys;
}

/* A path is cut short, or long keys above many small changes would fill the memory. */
static void add_fields(json_t *fields, const char *path, const json_t *old, const json_t *new)
{
    SCOPED(arena_free) Arena arena = {0};
    if (*path && !(json_is_object(old) && json_is_object(new))) {
        if (!json_equal(old, new))
            json_array_append_new(
                fields, json_pack("{so sO* sO*}", "path", json_name(path), "old", old, "new", new));
        return;
    }
    Strings keys = keys_of_both(&arena, old, new);
    for_each(key, keys) {
        char below[400];
        snprintf(below, sizeof below, "%s%s%s", path, *path ? "." : "", *key);
        add_fields(fields, below, json_object_get(old, *key), json_object_get(new, *key));
    }
}

static json_t *users_of(const Manifest *manifest, const char *server, const char *name)
{
    json_t *users = json_array();
    for_each(tool, manifest->tools)
        if (tool_is_served(tool) && equal(tool->served.server.text, server) &&
            equal(tool->served.name.text, name))
            json_array_append_new(users, json_string(tool->name.text));
    return users;
}

static void add_tools(json_t *changes, const Manifest *manifest, const char *server,
                      const json_t *old, const json_t *new)
{
    SCOPED(arena_free) Arena arena = {0};
    Strings names = keys_of_both(&arena, old, new);
    for_each(name, names) {
        const json_t *before = json_object_get(old, *name);
        const json_t *after = json_object_get(new, *name);
        if (json_equal(before, after))
            continue;
        json_t *fields = json_array();
        add_fields(fields, "", before, after);
        const char *change = !before ? "added" : !after ? "removed" : "changed";
        json_array_append_new(changes,
                              json_pack("{ss ss ss ss so so}", "kind", "server", "name", server,
                                        "tool", *name, "change", change, "used_by",
                                        users_of(manifest, server, *name), "fields", fields));
    }
}

json_t *lock_changes(const Manifest *manifest, const json_t *old, const json_t *new)
{
    SCOPED(arena_free) Arena arena = {0};
    json_t *changes = json_array();
    const json_t *before = json_object_get(old, "servers");
    const json_t *after = json_object_get(new, "servers");
    Strings servers = keys_of_both(&arena, before, after);
    for_each(server, servers)
        add_tools(changes, manifest, *server, json_object_get(before, *server),
                  json_object_get(after, *server));
    return changes;
}
