#include "ci/import/client_file.h"

#include "base/json_scan.h"
#include "base/path.h"
#include "base/units.h"

#define LARGEST_FILE (256 * MIB) /* Claude Code keeps its history there too */

static char *after_string(char *at)
{
    for (at++; *at && *at != '"'; at++)
        at += *at == '\\' && at[1];
    return at + (*at != '\0');
}

/* One that is never closed stays, for the parser to refuse. */
static char *after_comment(char *at)
{
    if (starts_with(at, "//"))
        return at + strcspn(at, "\r\n");
    char *end = starts_with(at, "/*") ? strstr(at + 2, "*/") : NULL;
    return end ? end + 2 : NULL;
}

/* Blanks keep each line's number. */
static void blank_extras(char *text)
{
    char *comma = NULL;
    for (char *at = text, *end; *(at = (char *)scan_space(at));) {
        if ((end = after_comment(at))) {
            for (; at < end; at++)
                *at = *at == '\n' ? '\n' : ' ';
            continue;
        }
        if (*at == '/')
            return;
        if (comma && (*at == '}' || *at == ']'))
            *comma = ' ';
        comma = *at == ',' ? at : NULL;
        at = *at == '"' ? after_string(at) : at + 1;
    }
}

static void take_servers(ClientFile *file, const json_t *holder)
{
    static const char *const KEYS[] = {"mcpServers", "servers"};
    for (size_t i = 0; i < COUNT(KEYS); i++)
        if (json_object_update(file->servers, json_object_get(holder, KEYS[i])) == 0)
            file->key = KEYS[i];
    file->inputs = file->inputs ?: json_incref(json_object_get(holder, "inputs"));
}

bool client_file_parse(ClientFile *file, Bytes text, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    if (strlen(text.data) != text.size)
        return fail(error, REASON_USAGE, "%s holds NUL bytes, as UTF-16 does; save it as UTF-8",
                    file->path);
    char *json = arena_copy(&arena, text.data);
    json += starts_with(json, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    blank_extras(json);
    json_error_t fault;
    SCOPED_JSON json_t *root = json_loads(json, 0, &fault);
    if (!root) {
        const char *quotation = strstr(fault.text, " near ") ?: strchr(fault.text, '\0');
        return fail(error, REASON_USAGE, "%s:%d:%d is not JSON (%.*s); correct it there",
                    file->path, fault.line, fault.column, (int)(quotation - fault.text),
                    fault.text);
    }
    file->servers = json_object();
    take_servers(file, root);
    take_servers(file, json_object_get(root, "mcp")); /* VS Code's settings */
    const json_t *project = json_object_get(json_object_get(root, "projects"), file->workspace);
    take_servers(file, project); /* Claude Code's, for this folder */
    size_t index;
    const json_t *name;
    json_array_foreach(json_object_get(project, "disabledMcpServers"), index, name)
        json_object_set_new(json_object_get(file->servers, json_string_value(name) ?: ""),
                            "disabled", json_true());
    return json_object_size(file->servers) ||
           fail(error, REASON_USAGE,
                "%s has no server under `mcpServers` or `servers`; name the client's file, such as "
                "claude_desktop_config.json, .mcp.json or .vscode/mcp.json",
                file->path);
}

/* A file for all of a user's projects says nothing of where they are. */
static const char *workspace_of(Arena *arena, const char *path)
{
    const char *folder = path_real(arena, path_parent(arena, path_absolute(arena, path)));
    bool is_hidden = equal(path_name(folder), ".vscode") || equal(path_name(folder), ".cursor");
    const char *project = is_hidden                             ? path_parent(arena, folder)
                          : equal(path_name(path), ".mcp.json") ? folder
                                                                : NULL;
    return project && !path_holds_home(arena, project) ? project : path_real(arena, ".");
}

bool client_file_read(Arena *arena, const char *path, ClientFile *file, Error *error)
{
    Bytes text;
    if (!read_file(arena, path, LARGEST_FILE, &text))
        return fail(error, REASON_USAGE, "cannot read %s: %m; name the client's file of servers",
                    path);
    *file = (ClientFile){path_real(arena, path), workspace_of(arena, path)};
    return client_file_parse(file, text, error);
}

void client_file_free(ClientFile *file)
{
    json_decref(file->servers);
    json_decref(file->inputs);
}
