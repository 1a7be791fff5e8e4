/* reach-exec: runs one call. */
#include "base/pause.h"
#include "base/signals.h"
#include "base/version.h"
#include "call/call.h"
#include "cli/call_options.h"
#include "sandbox/client/streams.h"
#include "server/socket/client.h"

static const Option OPTIONS[] = {
    {"tool", "NAME", "the tool, as the manifest names it"},
    OPTION_MANIFEST,
    {"args", "JSON|@FILE|@-", "the call's arguments, as one JSON object"},
    {"json", NULL, "print one JSON object, which holds the tool's output"},
    {"check", NULL, "ask the gates; start nothing, and use nothing up"},
    OPTIONS_HOST,
    OPTION_SOCKET,
    OPTIONS_IDENTITY,
    OPTIONS_TRACE,
    {"approval", "ID", "run only on this approval"},
    OPTION_WAIT,
    OPTION_TOKEN,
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

static bool name_request(Arena *arena, const Arguments *arguments, Request *request, Error *error)
{
    if (!options_read_caller(arena, arguments, request, error))
        return false;
    request->tool = option_value(arguments, "tool");
    request->command = arguments->operands;
    request->approval = option_value(arguments, "approval");
    request->only_checks = option_value(arguments, "check");
    return true;
}

static bool complete_input(Arena *arena, const Arguments *arguments, CallInput *input, Error *error)
{
    Request *request = &input->request;
    if (!request->tool)
        return fail(error, REASON_USAGE, "no tool is named; give --tool NAME, as in `%s`",
                    SYNTAX.example);
    return options_read_host(arena, arguments, &input->host, error) &&
           option_amount(arguments, "wait", UNIT_MILLISECONDS, &request->wait_ms, error) &&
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

static void announce_wait(void *context, const char *approval_id)
{
    (void)context;
    print_line(stderr, "reach: " WAITING_NOTE, approval_id);
}

/* In both, `fault` is what is wrong with the options, or NULL. */
static CallOutput call_here(CallInput *input, OutputFormat form, const Error *fault)
{
    SCOPED(result_free) Result result;
    input->route.captures_output = form == PRINT_JSON;
    input->route.announce_wait = form == PRINT_PLAIN ? announce_wait : NULL;
    if (fault)
        call_refuse(input, fault, &result);
    else
        call_run(input, &result);
    return call_output_of(&result, form);
}

static CallOutput call_sidecar(const Arguments *arguments, const Request *request,
                               OutputFormat form, const Error *fault)
{
    ClientRequest sent = {REQUEST_CALL, *request, form, true,
                          .server_option = options_for_server(arguments)};
    CallOutput printed;
    Error error;
    if (!fault && client_send(option_value(arguments, "socket"), &sent, &printed, &error))
        return printed;
    return call_output_of_failure(request->tool, fault ?: &error, form);
}

/* A reader that is slow must not make the launcher deaf to signals. One that has gone is no error,
 * but where it misses the JSON. */
static int print(const CallOutput *printed, OutputFormat form)
{
    int status = printed->exit_status;
    sigset_t ending = pause_ending_signals();
    if (form == PRINT_PLAIN && (printed->output.size || printed->errors.size))
        sigprocmask(SIG_UNBLOCK, &ending, NULL);
    write_all(STDERR_FILENO, printed->errors.data, printed->errors.size);
    if (!write_all(STDOUT_FILENO, printed->output.data, printed->output.size) &&
        (errno != EPIPE || form == PRINT_JSON)) {
        print_line(stderr, "reach: cannot write the %s: %m; the call's Reach ID is %s",
                   form == PRINT_JSON ? "result" : "output", printed->id.text);
        status = EXIT_REACH_FAILED;
    }
    write_all(STDERR_FILENO, printed->notes.data, printed->notes.size);
    return status;
}

int main(int argc, char **argv)
{
    SCOPED(arena_free) Arena arena = {0};
    Arguments arguments;
    Error error;
    signals_survive_limits_and_pipes();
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

    CallInput input = {.caller = arguments.caller};
    /* Even a request with a bad option goes on record under its caller's names. */
    bool is_whole = name_request(&arena, &arguments, &input.request, &error) && is_parsed &&
                    complete_input(&arena, &arguments, &input, &error);
    bool as_json = is_parsed ? option_value(&arguments, "json") != NULL : mentions_json(argv);
    OutputFormat form = as_json ? PRINT_JSON : PRINT_PLAIN;
    const Error *fault = is_whole ? NULL : &error;
    SCOPED(call_output_free)
    CallOutput printed = option_value(&arguments, "socket")
                             ? call_sidecar(&arguments, &input.request, form, fault)
                             : call_here(&input, form, fault);
    return print(&printed, form);
}
