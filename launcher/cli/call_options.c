#include "cli/call_options.h"

#include "server/protocol/client_request.h"

static const Word ENFORCER_WORDS[] = {
    {"auto", ENFORCER_AUTO}, {"ebpf", ENFORCER_EBPF}, {"landlock", ENFORCER_LANDLOCK}, {0}};

bool options_read_caller(Arena *arena, const Arguments *arguments, Request *request, Error *error)
{
    if (!options_check_names(arguments, error))
        return false;
    request->names = options_names(arguments);
    request->token = options_take_token(arena, arguments);
    return true;
}

static bool read_waivers(Arena *arena, const Arguments *arguments, Host *host, Error *error)
{
    Strings lists = option_values(arena, arguments, "allow-missing");
    for_each(list, lists) {
        char *names = arena_copy(arena, *list);
        for (const char *name; (name = strsep(&names, ", "));) {
            int promise;
            if (*name && !option_word(arena, "allow-missing", PROMISE_WORDS, name, &promise, error))
                return false;
            host->allow_missing |= *name ? 1U << promise : 0;
        }
    }
    return true;
}

bool options_read_host(Arena *arena, const Arguments *arguments, Host *host, Error *error)
{
    int enforcer;
    bool is_valid = option_word(arena, "enforcer", ENFORCER_WORDS,
                                option_value(arguments, "enforcer") ?: "auto", &enforcer, error);
    host->enforcer = (Enforcer)enforcer;
    host->manifest_path = option_value(arguments, "manifest");
    host->cgroup = option_value(arguments, "cgroup");
    return is_valid && read_waivers(arena, arguments, host, error);
}

const char *options_for_server(const Arguments *arguments)
{
    for_each(given, arguments->given)
        for (size_t i = 0; i < COUNT(SERVER_OPTIONS); i++)
            if (equal(given->option->name, SERVER_OPTIONS[i]) &&
                !(equal(SERVER_OPTIONS[i], "enforcer") && strcasecmp(given->value, "auto") == 0))
                return SERVER_OPTIONS[i];
    return NULL;
}
