/* reach serve */
#include "base/path.h"
#include "call/users.h"
#include "cli/call_options.h"
#include "cli/commands.h"
#include "policy/plan/account.h"
#include "server/socket/separation.h"
#include "server/socket/sidecar.h"

enum {
    DEFAULT_MOST_CALLS = 64
};

static bool find_tool_user(Arena *arena, const Arguments *arguments, Account *account, Error *error)
{
    const char *name = option_value(arguments, "tool-user");
    return (!name && sidecar_separates()
                ? sidecar_user_find(arena, SIDECAR_TOOLS, account, error)
                : account_find(arena, (Text){name}, "--tool-user", account, error)) &&
           (account->uid != 0 ||
            fail(error, REASON_USAGE,
                 "--tool-user is root, as which only an admin tool may run; name another user"));
}

static bool read_settings(Arena *arena, const Arguments *arguments, SidecarSettings *sidecar,
                          Error *error)
{
    Account *account = arena_alloc(arena, sizeof *account);
    const char *socket = path_absolute(arena, option_value(arguments, "socket"));
    *sidecar = (SidecarSettings){.socket = socket,
                                 .environment = option_value(arguments, "environment"),
                                 .tool_account = account,
                                 .uid = arguments->caller.uid};
    if (!socket)
        return fail(error, REASON_USAGE, "no socket is named; give --socket PATH, as in `%s`",
                    COMMAND_SERVE.syntax.example);
    return options_check_names(arguments, error) &&
           find_tool_user(arena, arguments, account, error);
}

static bool is_others_to_change(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 &&
           ((status.st_uid != geteuid() && status.st_uid != 0) ||
            ((status.st_mode & S_IWOTH) && !(status.st_mode & S_ISVTX)));
}

static void warn_of_gaps(const Manifest *manifest)
{
    if (!manifest->agents.line)
        server_log_line(
            "warning: the manifest has no `agents`, so other users can call only with a "
            "token; add them, each with its `uid`");
    for_each(agent, manifest->agents)
        if (!agent->uid.line)
            server_log_line("warning: the agent %s has no `uid`, so it can call only with a token",
                            agent->name.text);
    if (is_others_to_change(manifest->file) || is_others_to_change(manifest->folder))
        server_log_line("warning: another user can change %s; give it and its folder to "
                        "root, or to the user who starts the sidecar",
                        manifest->file);
}

static int run(Arena *arena, const Arguments *arguments)
{
    SCOPED(manifest_free) Manifest manifest = {0};
    Host host = {0};
    uint64_t most_calls = DEFAULT_MOST_CALLS;
    Error error;
    if (!read_settings(arena, arguments, &host.sidecar, &error) ||
        !option_amount(arguments, "max-calls", UNIT_COUNT, &most_calls, &error) ||
        !options_read_host(arena, arguments, &host, &error))
        return trouble(&error);
    if (!load_or_complain(arguments, &manifest))
        return STATUS_TROUBLE;
    warn_of_gaps(&manifest);
    SCOPED(server_close) Server server;
    if (server_open(&server, &manifest, host, &error) && sidecar_run(&server, most_calls, &error))
        return STATUS_FINE;
    int status = trouble(&error);
    return server.has_lost_monitor ? STATUS_FINDINGS : status; /* which systemd restarts */
}

const Command COMMAND_SERVE = {
    "serve",
    {"reach serve --socket PATH",
     "Runs the sidecar, which makes calls for other users.\nSIGHUP reloads the manifest. SIGTERM "
     "lets the running calls end, and then stops it.",
     "reach serve --socket /run/reach/reach.sock",
     (const Option[]){
         {"socket", "PATH", "where to listen", "REACH_SOCKET"},
         OPTION_MANIFEST,
         OPTIONS_HOST,
         {"environment", "NAME", "of every call, such as prod", "REACH_ENVIRONMENT"},
         {"tool-user", "NAME", "for tools that name no user; under root, reach-tool by default"},
         {"max-calls", "COUNT", "of one user at once, 64 by default; the rest queue"},
         {0}}},
    .run = run,
};
