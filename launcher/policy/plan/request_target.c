#include "policy/plan/request_target.h"

#include <ctype.h>

#include "base/strings.h"

#define CALL "()"

static const char *after_method(const char *text)
{
    const char *end = text;
    while (isalpha((unsigned char)*end) || (*end && strchr("*_-", *end)))
        end++;
    return end > text && *end == ' ' ? end + strspn(end, " ") : text;
}

Scheme request_target_scheme(const char *text)
{
    if (starts_with(after_method(text), "http://") || starts_with(after_method(text), "https://"))
        return SCHEME_HTTP;
    if (starts_with(text, "postgres://") || starts_with(text, "postgresql://"))
        return SCHEME_POSTGRES;
    return starts_with(text, "redis://") || starts_with(text, "rediss://") ? SCHEME_REDIS
                                                                           : SCHEME_NONE;
}

static NamedKind kind_of(Scheme scheme, const char *name)
{
    if (!*name)
        return NAMED_NOTHING;
    if (scheme == SCHEME_REDIS)
        return NAMED_KEY;
    if (ends_with(name, CALL))
        return NAMED_FUNCTION;
    if (starts_with(name, "SET ") || starts_with(name, "SHOW "))
        return NAMED_SETTING;
    bool is_keyword = !name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")];
    return is_keyword || (strchr(name, ' ') && !strpbrk(name, ".\"")) ? NAMED_STATEMENT
                                                                      : NAMED_RELATION;
}

static RequestTarget http_target(Arena *arena, const char *text)
{
    const char *url = after_method(text);
    const char *host = strstr(url, "//") + 2;
    const char *path = host + strcspn(host, "/?#");
    char *method = arena_copy(arena, text);
    method[strcspn(method, " ")] = '\0';
    for (char *at = method; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    const char *server = arena_slice(arena, url, (size_t)(path - url));
    return (RequestTarget){
        SCHEME_HTTP, server, "", NAMED_PATH, path, path, url > text ? method : NULL};
}

bool request_target_parse(Arena *arena, const char *text, RequestTarget *target)
{
    *target = (RequestTarget){request_target_scheme(text)};
    if (target->scheme == SCHEME_HTTP)
        *target = http_target(arena, text);
    if (target->scheme <= SCHEME_HTTP)
        return target->scheme;
    char *copy = arena_copy(arena, text);
    char *rest = strstr(copy, "//") + 2;
    strsep(&rest, "/");
    target->server = copy;
    target->database = strsep(&rest, "/") ?: "";
    target->name = target->spelling = rest ?: "";
    target->kind = kind_of(target->scheme, target->name);
    if (target->kind == NAMED_FUNCTION)
        target->name = arena_slice(arena, target->name, strlen(target->name) - strlen(CALL));
    if (target->kind == NAMED_SETTING)
        target->name = strchr(target->name, ' ') + 1;
    return true;
}

const char *request_target_address(Arena *arena, const RequestTarget *target)
{
    const char *host = strstr(target->server, "//") + 2;
    return strchr(host, ':') && !ends_with(host, "]")
               ? host
               : arena_format(arena, "%s:%s", host,
                              starts_with(target->server, "https") ? "443" : "80");
}

bool target_is_look_up(const char *target)
{
    return *target != '@' && !strpbrk(target, ":/ ");
}

const char *deed_on(Arena *arena, Operation operation, const char *target)
{
    RequestTarget parts;
    request_target_parse(arena, target, &parts);
    if (parts.method)
        return arena_format(arena, "send %s", target);
    if (operation == OPERATION_CONNECT && target_is_look_up(target))
        return arena_format(arena, "look up the name %s", target);
    if (parts.kind == NAMED_SETTING || parts.kind == NAMED_STATEMENT)
        return arena_format(arena, "run %s in %s/%s", parts.spelling, parts.server, parts.database);
    return arena_format(arena, "%s %s",
                        parts.kind == NAMED_FUNCTION ? "call" : operation_deed(operation), target);
}
