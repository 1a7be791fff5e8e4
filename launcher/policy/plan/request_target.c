#include "policy/plan/request_target.h"

#include "base/strings.h"

#define CALL "()"

Scheme request_target_scheme(const char *text)
{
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

bool request_target_parse(Arena *arena, const char *text, RequestTarget *target)
{
    *target = (RequestTarget){request_target_scheme(text)};
    if (!target->scheme)
        return false;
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

const char *deed_on(Arena *arena, Operation operation, const char *target)
{
    RequestTarget parts;
    request_target_parse(arena, target, &parts);
    if (parts.kind == NAMED_SETTING || parts.kind == NAMED_STATEMENT)
        return arena_format(arena, "run %s in %s/%s", parts.spelling, parts.server, parts.database);
    return arena_format(arena, "%s %s",
                        parts.kind == NAMED_FUNCTION ? "call" : operation_deed(operation), target);
}
