#include "policy/manifest/lock.h"

#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "base/value.h"

#define TEXT_OF(name) "{\"type\": \"object\", \"properties\": {\"" name "\": {\"type\": \"string\"}"
#define PAGED TEXT_OF("cursor") "}}"

static const struct {
    const char *name;
    const char *description;
    const char *schema;
} METHODS[] = {
    {"resources/list", "Lists the server's resources.", PAGED},
    {"resources/templates/list", "Lists the templates of the server's resources.", PAGED},
    {"resources/read", "Reads one of the server's resources.",
     TEXT_OF("uri") "}, \"required\": [\"uri\"]}"},
    {"prompts/list", "Lists the server's prompts.", PAGED},
    {"prompts/get", "Gets one of the server's prompts.",
     TEXT_OF("name") ", \"arguments\": {\"type\": \"object\"}}, \"required\": [\"name\"]}"},
};

static size_t method_index(const char *name)
{
    size_t i = 0;
    while (i < COUNT(METHODS) && !equal(METHODS[i].name, name))
        i++;
    return i;
}

bool is_server_method(const char *name)
{
    return method_index(name) < COUNT(METHODS);
}

const char *lock_path_for(Arena *arena, const char *manifest_path)
{
    const char *name = path_name(manifest_path);
    const char *dot = strrchr(name, '.');
    size_t length = dot && dot > name && !equal(dot, ".lock") ? (size_t)(dot - manifest_path)
                                                              : strlen(manifest_path);
    return arena_format(arena, "%.*s.lock", (int)length, manifest_path);
}

json_t *lock_entry_of(const json_t *listed)
{
    static const char *const KEPT[] = {"title", "description", "inputSchema", "outputSchema",
                                       "annotations"};
    json_t *entry = json_object();
    for (size_t i = 0; i < COUNT(KEPT); i++)
        if (!json_is_null(json_object_get(listed, KEPT[i])))
            json_object_set(entry, KEPT[i], json_object_get(listed, KEPT[i]));
    return entry;
}

Digest lock_digest(const json_t *entry)
{
    SCOPED_MEMORY char *text = json_dumps(entry, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    return digest_of(text ?: "", strlen(text ?: ""));
}

static const Node *tree_of_json(Arena *arena, const json_t *value, int line)
{
    Node *node = arena_alloc(arena, sizeof *node);
    *node = (Node){json_is_object(value)  ? NODE_MAPPING
                   : json_is_array(value) ? NODE_LIST
                   : json_is_null(value)  ? NODE_NULL
                                          : NODE_SCALAR,
                   line, "", !json_is_string(value)};
    if (node->kind == NODE_SCALAR)
        node->text = arena_copy(arena, value_spelling(arena, value));
    size_t index;
    const char *key;
    json_t *item;
    json_array_foreach(value, index, item)
        list_add(arena, &node->entries, (Entry){NULL, tree_of_json(arena, item, line)});
    json_object_foreach((json_t *)value, key, item) {
        Node *name = arena_alloc(arena, sizeof *name);
        *name = (Node){NODE_SCALAR, line, arena_copy(arena, key)};
        list_add(arena, &node->entries, (Entry){name, tree_of_json(arena, item, line)});
    }
    return node;
}

/* Reach has to be able to apply all of a schema, or the tool cannot be called. */
static const char *take_schema(Manifest *manifest, Tool *tool, const json_t *schema)
{
    Problems faults = {&manifest->arena};
    if (tool->input_schema.line || !schema)
        return NULL;
    if (json_depth(schema) > TREE_MAX_DEPTH)
        return "its schema nests more than 64 deep; give the tool an `input_schema` of its own";
    Schema loaded = schema_load(tree_of_json(&manifest->arena, schema, tool->served.name.line),
                                tool->served.name.line, &faults, &(Problems){&manifest->arena});
    json_array_append_new(manifest->schemas, loaded.root);
    if (!faults.list.count) {
        tool->input_schema = loaded;
        return NULL;
    }
    return arena_format(&manifest->arena,
                        "Reach cannot apply its schema, in which %s; give the tool an "
                        "`input_schema` of its own",
                        faults.list.items[0].message);
}

static const char *take_entry(Manifest *manifest, Tool *tool, const json_t *entry)
{
    const char *description =
        json_string_at(entry, "description") ?: json_string_at(entry, "title");
    if (!tool->description.text && description)
        tool->description = (Text){arena_copy(&manifest->arena, description), tool->line};
    return take_schema(manifest, tool, json_object_get(entry, "inputSchema"));
}

static const char *apply_to(Manifest *manifest, Tool *tool, const json_t *lock)
{
    Served *served = &tool->served;
    size_t method = method_index(served->name.text);
    if (method < COUNT(METHODS)) {
        SCOPED_JSON json_t *own =
            json_pack("{ss so}", "description", METHODS[method].description, "inputSchema",
                      json_loads(METHODS[method].schema, 0, NULL));
        return take_entry(manifest, tool, own);
    }
    const json_t *tools = json_object_get(json_object_get(lock, "servers"), served->server.text);
    const json_t *entry = json_object_get(tools, served->name.text);
    if (json_is_object(entry)) {
        served->digest = arena_copy(&manifest->arena, lock_digest(entry).hex);
        return take_entry(manifest, tool, entry);
    }
    return arena_format(&manifest->arena, "%s has no tool `%s` of the server %s; run `reach lock`",
                        path_name(manifest->lock_path), served->name.text, served->server.text);
}

Bytes lock_read_text(Arena *arena, const char *path)
{
    struct stat status;
    Bytes text = {""};
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        read_file(arena, path, LARGEST_LOCK, &text);
    return text;
}

static json_t *parse_lock(Manifest *manifest, const char **fault)
{
    Arena *arena = &manifest->arena;
    const char *text = manifest->lock_text.data;
    json_error_t error;
    text += starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    json_t *lock = json_loads(text, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (!manifest->lock_text.size)
        *fault =
            arena_format(arena, "%s is missing, empty, unreadable or over 16M; run `reach lock`",
                         manifest->lock_path);
    else if (!lock)
        *fault = arena_format(arena, "%s:%d is not JSON (%s); restore it, or run `reach lock`",
                              manifest->lock_path, error.line, error.text);
    else if (json_count_at(lock, "version") != LOCK_VERSION)
        *fault =
            arena_format(arena, "%s is of a version that this Reach does not read; upgrade Reach",
                         manifest->lock_path);
    return lock;
}

void lock_apply(Manifest *manifest)
{
    Arena *arena = &manifest->arena;
    if (!manifest->servers.count || !manifest->file)
        return;
    manifest->lock_path =
        lock_path_for(arena, path_join(arena, manifest->folder, path_name(manifest->file)));
    if (!manifest->lock_text.data) /* `reach diff` brings an old manifest's own */
        manifest->lock_text = lock_read_text(arena, manifest->lock_path);
    const char *fault = NULL;
    SCOPED_JSON json_t *lock = parse_lock(manifest, &fault);
    for_each(tool, manifest->tools) {
        Served *served = &tool->served;
        if (!tool_is_served(tool) || !served->name.text)
            continue;
        served->fault =
            fault && !is_server_method(served->name.text) ? fault : apply_to(manifest, tool, lock);
        if (served->fault)
            problem_add(&manifest->warnings, served->name.line, "each call of %s is refused: %s",
                        tool->name.text ?: "this tool", served->fault);
    }
}

bool lock_is_current(const Manifest *manifest)
{
    SCOPED(arena_free) Arena arena = {0};
    if (!manifest->lock_path)
        return true;
    Bytes text = lock_read_text(&arena, manifest->lock_path);
    return text.size == manifest->lock_text.size &&
           memcmp(text.data, manifest->lock_text.data, text.size) == 0;
}
