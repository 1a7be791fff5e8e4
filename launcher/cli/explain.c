/* reach explain */
#include "cli/commands.h"
#include "cli/show.h"
#include "policy/plan/describe.h"

static void add_askers(json_t *described, const Manifest *manifest, const Tool *tool)
{
    for_each(agent, manifest->agents)
        for_each(rule, agent->may_request)
            if (rule_names_tool(rule, tool)) {
                json_array_append_new(json_part(described, "may_request", json_array),
                                      json_string(agent->name.text));
                break;
            }
}

static void add_server(json_t *described, const Served *served)
{
    json_object_update_new(described,
                           json_pack("{ss ss sb so*}", "server", served->server.text, "server_tool",
                                     served->name.text, "shared", served->is_shared, "refused",
                                     served->fault ? json_name(served->fault) : NULL));
}

static int run(Arena *arena, const Arguments *arguments)
{
    SCOPED(manifest_free) Manifest manifest = {0};
    SCOPED(plan_free) Plan plan = {0};
    Error error;
    if (!load_or_complain(arguments, &manifest))
        return STATUS_TROUBLE;
    Warnings warnings = {0};
    PlanInput input = {&manifest, .warnings = &warnings};
    if (!preview_plan(arena, &input, arguments->operands.items[0], &plan, &error))
        return trouble(&error);
    for_each(warning, warnings)
        print_line(stderr, "%s:%d: warning: %s", manifest.path, warning->line, warning->message);
    SCOPED_JSON json_t *described = plan_json(&plan, &manifest, input.tool);
    add_askers(described, &manifest, input.tool);
    if (tool_is_served(input.tool))
        add_server(described, &input.tool->served);
    if (option_value(arguments, "json"))
        print_json(json_incref(described));
    else
        show_plan(described);
    return STATUS_FINE;
}

const Command COMMAND_EXPLAIN = {
    "explain",
    {"reach explain TOOL",
     "Prints all that a tool may do.\nThis is the plan that a call from the current folder would "
     "get.",
     "reach explain read_only", (const Option[]){OPTION_MANIFEST, OPTION_JSON, {0}}},
    1,
    run,
};
