#include "cli/desk.h"
#include "audit/journal/decisions.h"

bool desk_open(Desk *desk, Arena *arena, const Arguments *arguments, StoreMode mode)
{
    desk->arguments = arguments;
    desk->store = (Store){arena, .mode = mode};
    return options_check_names(arguments, &desk->error) &&
           state_folder_locate(arena, NULL, &desk->store.state_folder, &desk->error);
}

void desk_free(Desk *desk)
{
    store_free(&desk->store);
    manifest_free(&desk->manifest);
}

bool desk_commit(Desk *desk, json_t *record)
{
    return decision_commit(&desk->store, record, &desk->error);
}

json_t *options_decision(Arena *arena, const Arguments *arguments)
{
    return decision_by(arguments->caller,
                       option_value(arguments, "by")
                           ?: arena_format(arena, "uid %u", arguments->caller.uid),
                       option_value(arguments, "reason"));
}

json_t *desk_decision(const Desk *desk)
{
    return options_decision(desk->store.arena, desk->arguments);
}

int desk_trouble(Desk *desk)
{
    Error *error = &desk->error;
    if (!store_works(&desk->store, error) || !error_is_denial(error))
        return trouble(error);
    const char *rule = manifest_rule(desk->store.arena, &desk->manifest, error->line);
    if (option_value(desk->arguments, "json"))
        print_json(json_pack("{ss ss so so}", "status", "denied", "reason", error_name(error),
                             "rule", json_name(rule), "message", json_name(error->message)));
    else
        print_line(stderr, "reach: %s%s%s", error->message, rule ? "; rule " : "", rule ?: "");
    return STATUS_FINDINGS;
}

int desk_report(const Desk *desk, json_t *object, const char *format, ...)
{
    SCOPED_JSON json_t *owned = object;
    va_list arguments;
    va_start(arguments, format);
    const char *line = arena_vformat(desk->store.arena, format, arguments);
    va_end(arguments);
    if (option_value(desk->arguments, "json"))
        print_json(json_incref(owned));
    else
        print_line(stdout, "%s", line);
    return STATUS_FINE;
}
