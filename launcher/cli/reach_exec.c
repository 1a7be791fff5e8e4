/* reach-exec: runs one call. */
#include "base/pause.h"
#include "base/text.h"
#include "call.h"
#include "cli/notes.h"
#include "cli/options.h"
#include "cli/version.h"
#include "sandbox/streams.h"

static const Option OPTIONS[] = {
    {"tool", "NAME", "the tool, as the manifest names it"},
    OPTION_MANIFEST,
    {"args", "JSON|@FILE|@-", "the call's arguments, as one JSON object"},
    {"json", NULL, "print one JSON object, which holds the tool's output"},
    {"check", NULL, "ask the gates; start nothing, and use nothing up"},
    {"enforcer", "NAME", "auto (the default), ebpf or landlock"},
    {"allow-missing", "NAME", "run even where the host cannot hold this promise", .repeats = true},
    OPTION_CGROUP,
    OPTIONS_IDENTITY,
    {"request-id", "ID", "the request that led to the call", "REACH_REQUEST_ID"},
    {"chain-id", "ID", "the chain of calls that it is part of", "REACH_CHAIN_ID"},
    {"approval", "ID", "run only on this approval"},
    {"wait", "TIME", "wait so long for a person's answer, such as 5m"},
    {"token", "TOKEN", "from `reach token issue`", "REACH_TOKEN"},
    {"version", NULL, "print the version"},
    {0},
};

static const Syntax SYNTAX = {
    "reach-exec --tool NAME [OPTION...] [-- COMMAND [ARG...]]",
    "Runs a tool confined to what the manifest declares, and records the call. Without a COMMAND,\n"
    "the manifest's own runs. The exit status is the tool's, or 122 while it waits for approval, "
    "123\n"
    "for a violation, 124 for a timeout, 125 where Reach failed, 126 where the call was denied, "
    "127\n"
    "for no such command.",
    "reach-exec --tool read_only -- ls",
    OPTIONS,
    .ends_at_operand = true,
};

static const Word ENFORCER_WORDS[] = {
    {"auto", ENFORCER_AUTO}, {"ebpf", ENFORCER_EBPF}, {"landlock", ENFORCER_LANDLOCK}, {0}};

static bool read_waivers(Arena *arena, const Arguments *arguments, Request *request, Error *error)
{
    for_each(given, arguments->given) {
        char *names =
            equal(given->option->name, "allow-missing") ? arena_copy(arena, given->value) : NULL;
        for (const char *name; (name = strsep(&names, ", "));) {
            int promise;
            if (*name && !option_word(arena, "allow-missing", PROMISE_WORDS, name, &promise, error))
                return false;
            request->allow_missing |= *name ? 1U << promise : 0;
        }
    }
    return true;
}

static bool name_request(const Arguments *arguments, Request *request, Error *error)
{
    if (!options_check_names(arguments, error))
        return false;
    *request = (Request){
        .tool = option_value(arguments, "tool"),
        .manifest = option_value(arguments, "manifest"),
        .cgroup = option_value(arguments, "cgroup"),
        .command = arguments->operands,
        .identity = options_identity(arguments),
        .approval = option_value(arguments, "approval"),
        .captures_output = option_value(arguments, "json"),
        .only_checks = option_value(arguments, "check"),
    };
    return true;
}

static bool complete_request(Arena *arena, const Arguments *arguments, Request *request,
                             Error *error)
{
    if (!request->tool)
        return fail(error, REASON_USAGE, "no tool is named; give --tool NAME, as in `%s`",
                    SYNTAX.example);
    int enforcer;
    bool is_valid = option_word(arena, "enforcer", ENFORCER_WORDS,
                                option_value(arguments, "enforcer") ?: "auto", &enforcer, error);
    request->enforcer = (Enforcer)enforcer;
    request->announce_wait = request->captures_output ? NULL : notes_announce_wait;
    request->token = options_take_token(arena, arguments);
    return is_valid &&
           option_amount(arguments, "wait", UNIT_MILLISECONDS, &request->wait_ms, error) &&
           read_waivers(arena, arguments, request, error) &&
           option_call_arguments(arena, option_value(arguments, "args"), &request->arguments,
                                 error);
}

/* A mistyped option's value ends the options early, so the parser may not get as far as --json. */
static bool mentions_json(char **argv)
{
    for (; *argv && !equal(*argv, "--"); argv++)
        if (equal(*argv, "--json"))
            return true;
    return false;
}

static bool print_json(const Result *result)
{
    SCOPED_MEMORY char *line = result_json_line(result);
    if (puts(line) >= 0 && fflush(stdout) == 0)
        return true;
    print_line(stderr, "reach: cannot write the result: %m; `reach audit show %s` has the call",
               result->id.text);
    return false;
}

/* A reader that is slow must not make the launcher deaf to signals. One that has gone is no error.
 */
static bool print_output(const Result *result)
{
    const Buffer *output = &result->reply.output.text;
    const Buffer *errors = &result->reply.errors.text;
    if (!output->size && !errors->size)
        return true;
    sigset_t ending = pause_ending_signals();
    sigprocmask(SIG_UNBLOCK, &ending, NULL);
    write_all(STDERR_FILENO, errors->data, errors->size);
    if (write_all(STDOUT_FILENO, output->data, output->size) || errno == EPIPE)
        return true;
    print_line(stderr, "reach: cannot write the output: %m; `reach audit show %s` has the call",
               result->id.text);
    return false;
}

int main(int argc, char **argv)
{
    SCOPED(arena_free) Arena arena = {0};
    Arguments arguments;
    Request request = {0};
    Error error;
    memory_warm_up();
    json_setup();
    if (!streams_fill_gaps())
        return EXIT_REACH_FAILED;
    bool is_parsed = options_parse(&arena, &SYNTAX, argc, argv, &arguments, &error);
    if (arguments.wants_help || option_value(&arguments, "version")) {
        if (arguments.wants_help)
            options_print_help(&SYNTAX);
        else
            puts("reach-exec " REACH_VERSION);
        return 0;
    }

    SCOPED(result_free) Result result;
    /* Even a request with a bad option goes on record under its caller's names. */
    if (name_request(&arguments, &request, &error) && is_parsed &&
        complete_request(&arena, &arguments, &request, &error))
        call_run(&request, &result);
    else
        call_refuse(&request, &error, &result);

    bool as_json = is_parsed ? option_value(&arguments, "json") != NULL : mentions_json(argv);
    bool is_printed = as_json ? print_json(&result) : print_output(&result);
    if (!as_json)
        notes_print(&result);
    return is_printed ? result_exit_status(&result) : EXIT_REACH_FAILED;
}
