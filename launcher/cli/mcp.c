/* reach mcp */
#include "server/mcp/mcp.h"

#include "cli/call_options.h"
#include "cli/commands.h"
#include "server/protocol/client_request.h"

static int serve(McpSettings settings)
{
    const Request *request = &settings.request;
    Error error;
    if (!request->names.session && !request->token)
        server_log_line("the session is %s", request->default_session);
    return mcp_run(settings, &error) ? STATUS_FINE : trouble(&error);
}

static int run(Arena *arena, const Arguments *arguments)
{
    McpSettings settings = {.socket = option_value(arguments, "socket"),
                            .caller = arguments->caller};
    Host host = {0};
    Error error;
    settings.request.default_session = arena_format(arena, "mcp-%.16s", digest_random().hex);
    if (!options_read_caller(arena, arguments, &settings.request, &error) ||
        !option_amount(arguments, "wait", UNIT_MILLISECONDS, &settings.request.wait_ms, &error) ||
        !options_read_host(arena, arguments, &host, &error))
        return trouble(&error);
    if (settings.socket)
        return check_server_option(options_for_server(arguments), &error) ? serve(settings)
                                                                          : trouble(&error);

    SCOPED(manifest_free) Manifest manifest = {0};
    if (!load_or_complain(arguments, &manifest))
        return STATUS_TROUBLE;
    SCOPED(server_close) Server server;
    settings.server = &server;
    return server_open(&server, &manifest, host, &error) && server_start(&server, &error)
               ? serve(settings)
               : trouble(&error);
}

const Command COMMAND_MCP = {
    "mcp",
    {"reach mcp",
     "Serves the manifest's tools to an MCP client, over standard input and output.\nWithout "
     "--session, one server is one session.",
     "reach mcp --manifest manifests/reach_manifest.yaml --agent support",
     (const Option[]){OPTION_MANIFEST,
                      OPTIONS_HOST,
                      OPTION_SOCKET,
                      OPTIONS_IDENTITY,
                      OPTIONS_TRACE,
                      OPTION_WAIT,
                      OPTION_TOKEN,
                      {0}}},
    .run = run,
};
