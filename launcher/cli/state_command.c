#include "cli/state_command.h"
#include "audit/journal/decisions.h"
#include "state/folder.h"

bool command_open(StateCommand *command, Arena *arena, const Arguments *arguments, StoreMode mode)
{
    command->arguments = arguments;
    command->store = (Store){arena, .mode = mode};
    return options_check_names(arguments, &command->error) &&
           state_folder_locate(arena, NULL, &command->store.state_folder, &command->error);
}

void command_free(StateCommand *command)
{
    store_free(&command->store);
    manifest_free(&command->manifest);
}

bool command_commit(StateCommand *command, json_t *record)
{
    return decision_commit(&command->store, record, &command->error);
}

json_t *options_decision(Arena *arena, const Arguments *arguments)
{
    return decision_by(arguments->caller,
                       option_value(arguments, "by")
                           ?: arena_format(arena, "uid %u", arguments->caller.uid),
                       option_value(arguments, "reason"));
}

int command_fail(StateCommand *command)
{
    Error *error = &command->error;
    if (!store_works(&command->store, error) || !error_is_denial(error))
        return trouble(error);
    const char *rule = manifest_rule(command->store.arena, &command->manifest, error->line);
    if (option_value(command->arguments, "json"))
        print_json(json_pack("{ss ss so so}", "status", "denied", "reason", error_name(error),
                             "rule", json_name(rule), "message", json_name(error->message)));
    else
        print_line(stderr, "reach: %s%s%s", error->message, rule ? "; rule " : "", rule ?: "");
    return STATUS_FINDINGS;
}

int command_report(const StateCommand *command, json_t *object, const char *format, ...)
{
    SCOPED_JSON json_t *owned = object;
    va_list arguments;
    va_start(arguments, format);
    const char *line = arena_vformat(command->store.arena, format, arguments);
    va_end(arguments);
    if (option_value(command->arguments, "json"))
        print_json(json_incref(owned));
    else
        print_line(stdout, "%s", line);
    return STATUS_FINE;
}
