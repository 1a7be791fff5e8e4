/* reach: everything but running a call. */
#include "base/signals.h"
#include "base/text.h"
#include "base/version.h"
#include "call/planner.h"
#include "call/users.h"
#include "cli/audit_output.h"
#include "cli/commands.h"
#include "sandbox/client/streams.h"
#include "sandbox/host/privileges.h"
#include "sandbox/monitor/planner.h"
#include "server/socket/state_note.h"
#include "state/folder.h"

static const Command *const COMMANDS[] = {
    &COMMAND_INIT,
    &COMMAND_CHECK,
    &COMMAND_SCHEMA,
    &COMMAND_EXPLAIN,
    &COMMAND_WHY,
    &COMMAND_TEST,
    &COMMAND_SCAN,
    &COMMAND_LEARN,
    &COMMAND_DIFF,
    &COMMAND_IMPORT_MCP,
    &COMMAND_LOCK,
    &COMMAND_DRIFT,
    &COMMAND_TOOLS,
    &COMMAND_MCP,
    &COMMAND_SERVE,
    &COMMAND_DOCTOR,
    &COMMAND_APPROVALS_LIST,
    &COMMAND_APPROVALS_SHOW,
    &COMMAND_APPROVALS_APPROVE,
    &COMMAND_APPROVALS_DENY,
    &COMMAND_SESSION_SHOW,
    &COMMAND_SESSION_STAGE,
    &COMMAND_SESSION_EXTEND,
    &COMMAND_SESSION_RESET,
    &COMMAND_SESSION_END,
    &COMMAND_TOKEN_ISSUE,
    &COMMAND_TOKEN_SHOW,
    &COMMAND_TOKEN_REVOKE,
    &COMMAND_SETTLE,
    &COMMAND_BPF_LOAD,
    &COMMAND_BPF_STATUS,
    &COMMAND_BPF_UNLOAD,
    &COMMAND_AUDIT_LIST,
    &COMMAND_AUDIT_SHOW,
    &COMMAND_AUDIT_TAIL,
    &COMMAND_AUDIT_STATS,
    &COMMAND_AUDIT_REPORT,
    &COMMAND_AUDIT_ALERTS,
    &COMMAND_AUDIT_VERIFY,
    &COMMAND_AUDIT_PRUNE,
    &COMMAND_AUDIT_EXPORT,
};

static void print_commands(FILE *stream, const char *prefix)
{
    fputs("usage: reach COMMAND [OPTION...]\n\n", stream);
    for (size_t i = 0; i < COUNT(COMMANDS); i++) {
        const char *summary = COMMANDS[i]->syntax.summary;
        if (starts_with(COMMANDS[i]->name, prefix))
            fprintf(stream, "  %-19s%.*s\n", COMMANDS[i]->name, (int)strcspn(summary, "\n"),
                    summary);
    }
    fputs("\nEach has --help. reach-exec runs a tool.\nexample: reach explain read_only\n", stream);
}

static bool is_group(Arena *arena, const char *word)
{
    for (size_t i = 0; i < COUNT(COMMANDS); i++)
        if (starts_with(COMMANDS[i]->name, arena_format(arena, "%s ", word)))
            return true;
    return false;
}

static bool is_on_state(const Command *command)
{
    static const char *const ON_STATE[] = {"approvals ", "session ", "token ", "settle", "audit "};
    for (size_t i = 0; i < COUNT(ON_STATE); i++)
        if (starts_with(command->name, ON_STATE[i]))
            return true;
    return false;
}

/* An answer from another folder would read as the sidecar's: that nothing waits, or has happened.
 */
static bool check_state_folder(Arena *arena, Error *error)
{
    const char *socket = getenv("REACH_SOCKET");
    const char *folder;
    if (!socket || !*socket || !state_folder_locate(arena, NULL, &folder, error) ||
        socket_is_noted(folder, socket))
        return true;
    error_set(
        error, REASON_USAGE, 0,
        "the state folder %s is not that of the sidecar at $REACH_SOCKET; run this as the "
        "sidecar's user with its $REACH_STATE_DIR, such as /var/lib/reach, or unset $REACH_SOCKET",
        folder);
    if (getenv("REACH_STATE_DIR"))
        print_line(stderr, "reach: warning: %s", error->message);
    return getenv("REACH_STATE_DIR");
}

static bool takes_manifest(const Command *command)
{
    for (const Option *option = command->syntax.options; option->name; option++)
        if (equal(option->name, "manifest"))
            return true;
    return false;
}

/* The sidecar's user may be unable to get to the files that root names. So --output is opened
 * first, and a command that reads one keeps the right to. */
static bool enter_state(Arena *arena, const Command *command, Arguments *arguments, Error *error)
{
    Account owner;
    bool has_copy = option_value(arguments, "journal");
    uint64_t kept = has_copy || takes_manifest(command) ? CAPABILITY(CAP_DAC_READ_SEARCH) : 0;
    if ((is_on_state(command) || command == &COMMAND_TOOLS) &&
        state_is_sidecars(arena, NULL, &owner) &&
        !(output_open_ahead(arguments, error) && become_for_good(&owner, kept, error)))
        return false;
    return !is_on_state(command) || has_copy || check_state_folder(arena, error);
}

static int run(Arena *arena, const Command *command, int argc, char **argv)
{
    Arguments arguments;
    Error error;
    bool is_parsed = options_parse(arena, &command->syntax, argc, argv, &arguments, &error);
    if (arguments.wants_help) {
        options_print_help(&command->syntax);
        return STATUS_FINE;
    }
    size_t count = arguments.operands.count;
    if (is_parsed && (count < command->operand_count ||
                      count > command->operand_count + command->optional_operands))
        is_parsed = fail(&error, REASON_USAGE, "expected `%s`, as in `%s`", command->syntax.usage,
                         command->syntax.example);
    return is_parsed && enter_state(arena, command, &arguments, &error)
               ? command->run(arena, &arguments)
               : trouble(&error);
}

static int dispatch(Arena *arena, int argc, char **argv)
{
    int words = argc > 1 && is_group(arena, argv[1]) ? 2 : 1;
    const char *group = words == 2 ? arena_format(arena, "%s ", argv[1]) : "";
    const char *word = argc > words ? argv[words] : NULL;
    if (!word || equal(word, "--help") || equal(word, "-h") || equal(word, "help")) {
        print_commands(word ? stdout : stderr, group);
        return word ? STATUS_FINE : STATUS_TROUBLE;
    }
    if (equal(word, "--version")) {
        puts("reach " REACH_VERSION);
        return STATUS_FINE;
    }
    Spelling spelling = {.typed = arena_format(arena, "%s%s", group, word)};
    for (size_t i = 0; i < COUNT(COMMANDS); i++) {
        if (equal(COMMANDS[i]->name, spelling.typed))
            return run(arena, COMMANDS[i], argc - words, argv + words);
        spelling_offer(&spelling, COMMANDS[i]->name);
    }
    print_line(stderr, "reach: there is no command `%.80s`%s", spelling.typed,
               spelling_advice(arena, &spelling, "; `reach --help` lists them"));
    return STATUS_TROUBLE;
}

int main(int argc, char **argv)
{
    SCOPED(arena_free) Arena arena = {0};
    signals_survive_limits();
    json_setup();
    if (!streams_fill_gaps())
        return STATUS_TROUBLE;
    if (argc == 2 && equal(argv[1], PLANNER_ARGUMENT))
        return planner_main();
    int status = dispatch(&arena, argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    print_line(stderr, "reach: cannot write the output: %m; make room for it");
    return STATUS_TROUBLE;
}
