/* A client's file of MCP servers, and the YAML that is drafted from it. */
#include "ci/import/server.h"
#include "ci/import/yaml_text.h"
#include "support.h"

enum {
    LONGEST_KEY = 1024 /* in YAML */
};

static void draft_entry(Arena *arena, const ClientFile *file, const json_t *entry)
{
    SCOPED_JSON json_t *taken = json_object();
    SCOPED(draft_free)
    Draft draft = {arena,
                   file,
                   "/",
                   "s",
                   "s",
                   file->workspace,
                   json_pack("{ss}", "name", "s"),
                   json_array(),
                   taken,
                   json_object(),
                   json_object()};
    Error error;
    if (!draft_server(&draft, entry, &error))
        return;
    SCOPED(buffer_free) Buffer text = {0};
    SCOPED_JSON json_t *entries =
        json_pack("{sO s[O]}", "data", draft.sources, "servers", draft.server);
    expect(manifest_text_add(&text, entries, &error) || text.size > LONGEST_KEY);
    expect(!strchr(text.data, '\x1b'));
}

void fuzz(Arena *arena, Bytes input)
{
    SCOPED(client_file_free) ClientFile file = {"mcp.json", "/nonexistent"};
    Bytes text = {arena_slice(arena, input.data, input.size), input.size};
    SCOPED_JSON json_t *strict = json_loadb(text.data, text.size, 0, NULL);
    const json_t *servers = json_object_get(strict, "mcpServers");
    Error error;
    bool is_parsed = client_file_parse(&file, text, &error);
    if (json_object_size(strict) == 1 && json_object_size(servers))
        expect(is_parsed && json_equal(servers, file.servers));
    const char *name;
    json_t *entry;
    json_object_foreach(file.servers, name, entry)
        draft_entry(arena, &file, entry);
}
