/* reach tools */
#include "cli/call_options.h"
#include "cli/commands.h"
#include "server/socket/client.h"

static bool read_request(Arena *arena, const Arguments *arguments, ClientRequest *request,
                         Error *error)
{
    const char *format = option_value(arguments, "format");
    int form;
    *request = (ClientRequest){REQUEST_TOOLS, .server_option = options_for_server(arguments)};
    if (!options_read_caller(arena, arguments, &request->call, error) ||
        !option_word(arena, "format", LISTING_WORDS,
                     format
                         ?: option_value(arguments, "json") ? "json"
                                                            : "text",
                     &form, error))
        return false;
    request->listing = (Listing){(ListingForm)form, option_value(arguments, "task"),
                                 .has_builtins = option_value(arguments, "builtins")};
    return true;
}

static int run(Arena *arena, const Arguments *arguments)
{
    SCOPED(manifest_free) Manifest manifest = {0};
    SCOPED(call_output_free) CallOutput printed = {0};
    const char *socket = option_value(arguments, "socket");
    ClientRequest request;
    Error error;
    if (!read_request(arena, arguments, &request, &error))
        return trouble(&error);
    if (!socket && !load_or_complain(arguments, &manifest))
        return STATUS_TROUBLE;
    if (socket ? !client_send(socket, &request, &printed, &error)
               : !listing_print(&(Host){.manifest = &manifest}, arguments->caller, &request.call,
                                request.listing, &printed, &error)) {
        trouble(&error);
        return error_is_denial(&error) ? STATUS_FINDINGS : STATUS_TROUBLE;
    }
    fputs(buffer_text(&printed.output), stdout);
    fputs(buffer_text(&printed.notes), stderr);
    return STATUS_FINE;
}

const Command COMMAND_TOOLS = {
    "tools",
    {"reach tools [--task TASK] [--format NAME]",
     "Lists the tools that a caller may use.\nThe exit status is 1 where the caller or its token "
     "is refused.",
     "reach tools --agent support --task 'refund order 1001' --format openai",
     (const Option[]){
         OPTION_MANIFEST,
         OPTION_SOCKET,
         {"task", "TASK", "offer only those that suit this text, best first"},
         {"format", "NAME", "text, json, openai, responses, anthropic, gemini, mcp or prompt"},
         {"builtins", NULL, "add the built-in tools, by which a model asks for more"},
         {"json", NULL, "print JSON Lines, where no --format is given"},
         OPTIONS_IDENTITY,
         OPTION_TOKEN,
         {0}}},
    .run = run,
};
