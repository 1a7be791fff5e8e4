#include "ci/import/tools.h"

#include "policy/manifest/lock.h"
#include "policy/manifest/values.h"

static const json_t *hint_of(const json_t *listed, const char *hint)
{
    return json_object_get(json_object_get(listed, "annotations"), hint);
}

/* A server's word never earns a tool more than to read, and the kernel and the guard hold it to
 * that. One that says nothing of a database is held so too, and waits for a person besides. */
static json_t *draft_tool(const Draft *draft, const char *name, const char *own_name)
{
    const json_t *reads = hint_of(json_object_get(draft->tools, own_name), "readOnlyHint");
    bool may_write = json_is_false(reads) || (!json_is_true(reads) && !draft->has_database);
    return json_pack("{ss ss ss* ss* so*}", "name", name, "server", draft->name, "server_tool",
                     equal(name, own_name) ? NULL : own_name, "permission_level",
                     may_write ? "write" : NULL, "require_approval",
                     json_is_true(reads) ? NULL : json_true());
}

static void withdraw_writes(Draft *draft)
{
    json_t *sandbox = json_object_get(draft->server, "sandbox");
    size_t index;
    const json_t *path;
    json_array_foreach(json_object_get(sandbox, "write"), index, path)
        draft_add_path(draft, "read", json_string_value(path));
    json_object_del(sandbox, "write");
    json_object_del(sandbox, "read_only");
}

static bool lists(const Draft *draft, const char *key, const char *tool)
{
    size_t index;
    const json_t *name;
    json_array_foreach(json_object_get(draft->entry, key), index, name)
        if (equal(json_string_value(name) ?: "", tool))
            return true;
    return false;
}

static bool is_turned_off(const Draft *draft, const char *tool)
{
    return lists(draft, "disabledTools", tool) || lists(draft, "excludeTools", tool) ||
           (json_is_array(json_object_get(draft->entry, "includeTools")) &&
            !lists(draft, "includeTools", tool));
}

static void add_tools(Draft *draft, json_t *tools, const json_t *uses, json_t *taken)
{
    Arena *arena = draft->arena;
    bool writes = false;
    bool is_unsure = false;
    bool is_believed = false;
    bool looks_outside = json_object_get(draft->server, "secrets");
    const char *own_name;
    json_t *listed;
    json_object_foreach(draft->tools, own_name, listed) {
        if (is_turned_off(draft, own_name))
            continue;
        if (check_label(own_name) || is_server_method(own_name) ||
            !equal(printable(arena, own_name), own_name)) {
            draft_note(draft, "its tool `%.200s` is left out for its name", own_name);
            continue;
        }
        const char *name = plain_name(arena, own_name);
        if (json_count_at(uses, name) > 1 || starts_with(name, "reach_"))
            name = plain_name(arena, arena_format(arena, "%s_%s", draft->name, name));
        json_t *tool = draft_tool(draft, free_name(arena, taken, name), own_name);
        bool is_writer = json_object_get(tool, "permission_level");
        writes |= is_writer;
        is_believed |= !json_object_get(tool, "require_approval");
        is_unsure |= !is_writer && json_object_get(tool, "require_approval");
        looks_outside |= json_is_true(hint_of(listed, "openWorldHint"));
        json_array_append_new(tools, tool);
    }
    if (!writes)
        withdraw_writes(draft);
    if (is_believed && json_object_get(draft->server, "url"))
        draft_note(draft, "only its own word says that its tools without approval just read, since "
                          "it runs elsewhere; check them");
    if (is_unsure)
        draft_note(draft, "the guard lets a tool only read the database, unless you give it "
                          "`permission_level: write`; one that reads needs no `require_approval`");
    if (looks_outside && !json_array_size(draft->sources))
        draft_note(draft, "it has no network; if it calls an API, add that under `reach.data` and "
                          "give the server that `source`");
}

/* Of tools with one name none keeps it, so that no server can pass for another. */
json_t *draft_tools(Drafts drafts, const Manifest *manifest)
{
    SCOPED_JSON json_t *uses = json_object();
    for_each(tool, manifest->tools)
        json_count_up(uses, tool->name.text, 1);
    SCOPED_JSON json_t *taken = json_deep_copy(uses);
    const char *name;
    json_t *listed;
    for_each(draft, drafts)
        json_object_foreach(draft->tools, name, listed)
            json_count_up(uses, plain_name(draft->arena, name), 1);
    json_t *tools = json_array();
    for_each(draft, drafts)
        add_tools(draft, tools, uses, taken);
    return tools;
}
