#include "call/bridge/session.h"

#include <fnmatch.h>

#include "base/base64.h"
#include "base/value.h"

bool fits_header(const char *text)
{
    for (const char *at = text; *at; at++)
        if (*at < ' ' || *at > '~')
            return false;
    return *text && *text != ' ' && !ends_with(text, " ");
}

void session_learn(Session *session, const json_t *request, const json_t *result, const char *id)
{
    const char *method = json_text_at(request, "method");
    if (result && equal(method, "initialize")) {
        const char *version = json_text_at(result, "protocolVersion");
        session->version =
            arena_copy(&session->arena, fits_header(version) ? version : "2025-03-26");
        session->id = id && fits_header(id) ? arena_copy(&session->arena, id) : NULL;
    }
    if (session->version || !equal(method, "tools/list"))
        return;
    if (!json_object_get(json_object_get(request, "params"), "cursor"))
        json_object_clear(session->schemas);
    size_t index;
    json_t *tool;
    json_array_foreach(json_object_get(result, "tools"), index, tool)
        json_object_set(session->schemas, json_text_at(tool, "name"),
                        json_object_get(tool, "inputSchema"));
}

static void add_mirror(Arena *arena, Strings *headers, const char *name, const json_t *value)
{
    const char *text = json_string_value(value) ?: value_spelling(arena, value);
    size_t size = json_is_string(value) ? json_string_length(value) : strlen(text);
    if (!fits_header(text) || size != strlen(text) ||
        (starts_with(text, "=?base64?") && ends_with(text, "?=")))
        text = arena_format(arena, "=?base64?%s?=", base64_of(arena, text, size));
    list_add(arena, headers, arena_format(arena, "%s: %s", name, text));
}

static void add_arguments(Arena *arena, Strings *headers, const json_t *schema, const json_t *value)
{
    const char *name = json_text_at(schema, "x-mcp-header");
    if (*name && fnmatch("*[!-A-Za-z0-9!#$%&'*+.^_`|~]*", name, 0) != 0 &&
        (json_is_string(value) || json_is_number(value) || json_is_boolean(value)))
        add_mirror(arena, headers, arena_format(arena, "Mcp-Param-%s", name), value);
    const char *key;
    json_t *property;
    json_object_foreach(json_object_get(schema, "properties"), key, property)
        add_arguments(arena, headers, property, json_object_get(value, key));
}

/* Revision 2026-07-28 repeats parts of the body, for a proxy to route by. */
static void add_mirrors(Arena *arena, Strings *headers, const Session *session,
                        const json_t *message)
{
    const char *method = json_text_at(message, "method");
    const json_t *params = json_object_get(message, "params");
    const json_t *name = json_object_get(params, equal(method, "resources/read") ? "uri" : "name");
    add_mirror(arena, headers, "Mcp-Method", json_object_get(message, "method"));
    if (json_is_string(name))
        add_mirror(arena, headers, "Mcp-Name", name);
    if (equal(method, "tools/call"))
        add_arguments(arena, headers,
                      json_object_get(session->schemas, json_text_at(params, "name")),
                      json_object_get(params, "arguments"));
}

Strings session_headers(Arena *arena, const Session *session, const json_t *message)
{
    const json_t *meta = json_object_get(json_object_get(message, "params"), "_meta");
    const char *named = json_text_at(meta, "io.modelcontextprotocol/protocolVersion");
    const char *modern = fits_header(named) ? named : NULL;
    Strings headers = {0};
    list_add(arena, &headers, "Accept: application/json, text/event-stream");
    if (message)
        list_add(arena, &headers, "Content-Type: application/json");
    if (session->id)
        list_add(arena, &headers, arena_format(arena, "Mcp-Session-Id: %s", session->id));
    if (modern || session->version)
        list_add(arena, &headers,
                 arena_format(arena, "MCP-Protocol-Version: %s", modern ?: session->version));
    if (modern)
        add_mirrors(arena, &headers, session, message);
    return headers;
}
