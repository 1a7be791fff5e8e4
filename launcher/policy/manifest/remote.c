#include "policy/manifest/remote.h"

#include "policy/manifest/request_patterns.h"

static const char *path_of(Arena *arena, const char *url)
{
    return url_path_single_slashes(
        arena, url_path_normal(arena, arena_slice(arena, url, strcspn(url, "?"))));
}

static const char *url_fault(Arena *arena, const char *url)
{
    const char *host = *url == '/' ? NULL : strstr(url, "://");
    const char *path = host ? host + 3 + strcspn(host + 3, "/?#") : NULL;
    if (path)
        return arena_format(arena,
                            "is only the path; write `url: %s`, and put the scheme and host in the "
                            "`endpoints` of the server's `source`",
                            *path == '/' ? path_of(arena, path) : "/");
    for (const char *at = url; *at; at++)
        if (*at <= ' ' || *at > '~' || strchr("*#{}\\", *at))
            return "is one path as it is sent, with no wildcard, place, space or #; write such a "
                   "character as %XX";
    return *url == '/' ? NULL : "is a path on the source's endpoint; start it with /";
}

static void check_keys(Manifest *manifest, const McpServer *server)
{
    const RunSettings *run = &server->run;
    if (run->command.line)
        problem_add(&manifest->problems, server->url.line,
                    "a server runs here by its `command`, or elsewhere at its `url`; remove one");
    else if (run->sha256.line || run->cwd.line)
        problem_add(&manifest->problems, run->sha256.line ?: run->cwd.line,
                    "this key is for a `command`, and a server with a `url` has none; remove it");
    else if (run->secrets.count)
        problem_add(&manifest->problems, run->secrets.items[0].line,
                    "the guard sends a remote server its credential; move `secrets` to the "
                    "server's source, and name each in that source's `headers`");
}

static const Endpoint *endpoint_of(Manifest *manifest, const Source *source, int line)
{
    const Endpoint *found = NULL;
    size_t count = 0;
    for_each(endpoint, source->endpoints)
        if (endpoint->service.scheme == SCHEME_HTTP && !count++)
            found = endpoint;
    const char *fault =
        !found      ? "has no http:// or https:// endpoint; give it one"
        : count > 1 ? "has several HTTP endpoints; give the server a source with only its own"
        : found->protocol == PROTOCOL_UNIX ? "has a Unix socket; give it a host and a port"
        : endpoint_is_wildcard(found) || found->first_port != found->last_port ||
                (!found->name && found->prefix != ADDRESS_BITS)
            ? "has a wildcard or a range; name one host and port there"
            : NULL;
    if (fault)
        problem_add(&manifest->problems, line,
                    "`url` is a path on one endpoint, and the data source %s %s", source->name.text,
                    fault);
    return fault ? NULL : found;
}

static void check_source(Manifest *manifest, const McpServer *server, const Source *source)
{
    Arena *arena = &manifest->arena;
    LoosePath path = url_path_loosely(arena, path_of(arena, server->url.text));
    for_each(entry, source->rules.deny_requests)
        if ((entry_names_method(entry->text, "POST") ||
             entry_names_method(entry->text, "DELETE")) &&
            path_pattern_may_name(entry_path(entry->text), &path))
            problem_add(&manifest->problems, entry->line,
                        "`%.200s` denies requests that the `url` on line %d needs; narrow it, or "
                        "give that server a source of its own",
                        entry->text, server->url.line);
    if (source->secrets.count && !source->headers.count)
        problem_add(&manifest->warnings, server->url.line,
                    "no header takes a secret of the data source %s to this server; give that "
                    "source `headers: {Authorization: \"Bearer {%s}\"}`",
                    source->name.text, source->secrets.items[0].name);
}

static const char *whole_url(Arena *arena, const Endpoint *endpoint, const char *url)
{
    const char *host = host_with_port(
        arena, endpoint->name ?: address_text(arena, &endpoint->address), endpoint->first_port);
    return arena_format(arena, "%s://%s%s%s", endpoint->service.tls ? "https" : "http", host,
                        path_of(arena, url), url + strcspn(url, "?"));
}

void check_remote(Manifest *manifest, McpServer *server)
{
    Arena *arena = &manifest->arena;
    int line = server->url.line;
    check_keys(manifest, server);
    const char *fault = url_fault(arena, server->url.text);
    if (fault)
        return problem_add(&manifest->problems, line, "`url` %s", fault);
    if (server->sources.count != 1)
        return problem_add(&manifest->problems, line,
                           "a server with a `url` needs one `source`, which has its endpoint and "
                           "its credential; name one from `reach.data`");
    const Source *source = manifest_source(manifest, server->sources.items[0].text);
    const Endpoint *endpoint = source ? endpoint_of(manifest, source, line) : NULL;
    if (!endpoint)
        return;
    check_source(manifest, server, source);
    Texts *command = &server->run.command;
    *command = (Texts){.line = line};
    list_add(arena, command, (Text){BRIDGE_PROGRAM, line});
    list_add(arena, command, (Text){whole_url(arena, endpoint, server->url.text), line});
}

/* Every message is a POST, so only the manifest can say whether a call reads. */
RequestRules rules_for_tool(Arena *arena, const Manifest *manifest, const Tool *tool,
                            const Source *source)
{
    static const char *const METHODS[] = {"POST", "GET", "DELETE"};
    const McpServer *server =
        tool->served.is_remote ? manifest_server(manifest, tool->served.server.text) : NULL;
    RequestRules rules = source->rules;
    if (!server || !texts_contain(server->sources, source->name.text))
        return rules;
    Texts own = {.line = server->url.line};
    for (size_t i = 0; i < COUNT(METHODS); i++)
        list_add(arena, &own,
                 (Text){arena_format(arena, "%s %s", METHODS[i], path_of(arena, server->url.text)),
                        own.line});
    rules.allow_requests = own;
    rules.read_requests = tool_request_level(tool) == LEVEL_READ ? own : (Texts){0};
    rules.graphql = (Texts){0};
    return rules;
}
