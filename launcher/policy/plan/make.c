#include "policy/plan/make.h"

#include "policy/manifest/places.h"
#include "policy/plan/manifest_paths.h"
#include "policy/plan/planner.h"

static void plan_limits(Planner *planner)
{
    Plan *plan = planner->plan;
    const SandboxSettings *sandbox = &planner->tool->sandbox;
    plan->limits = tool_limits(planner->tool);
    if (tool_is_served(planner->tool) && planner->input->arguments) /* which is for each call */
        plan->limits.timeout = (Amount){0};
    plan->waived = planner->input->request.allow_missing;
    for_each(promise, sandbox->allow_missing)
        plan->waived |= 1U << promise->value;
    for_each(capability, sandbox->capabilities)
        plan->capabilities |= UINT64_C(1) << capability->value;
}

static bool places_take_all(const Planner *planner)
{
    const Tool *tool = planner->tool;
    bool has_places = false;
    for_each(element, tool->run.command)
        has_places = has_places || place_next(planner->arena, tool, element->text).start;
    if (!has_places ||
        (planner->input->request.command.count && !planner->input->request.sidecar.socket))
        return false;
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)planner->input->arguments, name, value)
        if (!json_is_null(value) && !tool_has_place(tool, name))
            return false;
    return true;
}

static void plan_input(Planner *planner)
{
    Plan *plan = planner->plan;
    const Choice declared = planner->tool->run.stdin_mode;
    plan->stdin_mode = tool_is_served(planner->tool) ? STDIN_INHERIT : (StdinMode)declared.value;
    if (plan->stdin_mode == STDIN_UNSET)
        plan->stdin_mode = planner->input->request.has_arguments ? STDIN_ARGS : STDIN_INHERIT;
    if (plan->stdin_mode == STDIN_ARGS && !declared.line && places_take_all(planner))
        plan->stdin_mode = STDIN_NONE;
    plan->input = planner->input->arguments_text.data && !tool_is_served(planner->tool)
                      ? planner->input->arguments_text
                      : (Bytes){arena_copy(planner->arena, "{}"), 2};
}

/* Each step may use what those before it made. */
static bool run_steps(Planner *planner, Error *error)
{
    static PlanStep *const FALLIBLE[] = {
        plan_cwd,    plan_environment,  plan_account, plan_command,  plan_program, plan_pin,
        plan_grants, plan_dependencies, plan_network, plan_requests, plan_secrets, plan_deny_rules};
    plan_limits(planner);
    plan_input(planner);
    plan_private_folders(planner);
    plan_baseline(planner);
    for (size_t i = 0; i < COUNT(FALLIBLE); i++) {
        if (planner->input->stops_at_command && FALLIBLE[i] == plan_grants)
            return true;
        if (!FALLIBLE[i](planner, error) && !note_and_go_on(planner, error))
            return false;
    }
    if (planner->input->is_only_checked)
        return true;
    plan_side_files(planner);
    plan_git_settings(planner);
    plan_authority(planner);
    if (planner->input->shared) /* the rest matters only to a plan that runs */
        return true;
    plan_kernel_rights(planner);
    plan_listings(planner);
    plan_readable_sources(planner);
    plan_file_versions(planner);
    return true;
}

static PlannedTool planned_tool(const Manifest *manifest, const Tool *tool)
{
    return (PlannedTool){
        .name = tool->name.text,
        .level = (Level)tool->level.value,
        .on_violation = (OnViolation)tool->run.on_violation.value,
        .has_side_effect = tool->side_effect.value,
        .has_private_tmp = tool->sandbox.private_tmp.value,
        .has_system_programs = tool->sandbox.system_programs.value,
        .has_view = view_line(&tool->output.view),
        .syscalls = tool->sandbox.syscalls,
        .capabilities = tool->sandbox.capabilities,
        .manifest = path_name(manifest->path),
        .line = tool->line,
        .cwd_line = tool->run.cwd.line,
        .sha256_line = tool->run.sha256.line,
        .user_line = tool->sandbox.user.line,
    };
}

static void show_argv(const Planner *planner)
{
    Plan *plan = planner->plan;
    for_each(element, plan->argv)
        list_add(planner->arena, &plan->shown_argv, *element);
    size_t next = 0;
    for_each(element, plan->shown_argv)
        if (next < planner->redacted.count && planner->redacted.items[next].element == *element)
            *element = planner->redacted.items[next++].shown;
}

ManifestPaths *manifest_paths_make(Arena *arena)
{
    ManifestPaths *paths = arena_alloc(arena, sizeof *paths);
    *paths = (ManifestPaths){arena};
    return paths;
}

bool plan_make(Plan *plan, Arena *arena, const PlanInput *input, Error *error)
{
    Lookups lookups = {input->closed};
    Planner planner = {plan,
                       arena,
                       input->manifest,
                       &lookups,
                       input->tool,
                       input,
                       input->shared ?: manifest_paths_make(arena)};
    *plan = (Plan){
        .id = input->id,
        .declared = planned_tool(input->manifest, input->tool),
        .layout = input->layout,
        .is_observed = input->request.is_observed,
        .pinned_fd = -1,
        .opens_network = input->request.opens_network,
    };
    bool is_made = run_steps(&planner, error);
    show_argv(&planner);
    if (is_made && lookups.failure.reason)
        *error = lookups.failure;
    return is_made && !lookups.failure.reason;
}

const char *plan_path_of(Arena *arena, const Manifest *manifest, const Tool *tool, Text text)
{
    Planner planner = {&(Plan){.scratch = "/nonexistent"}, arena, manifest, .tool = tool};
    const char *path;
    Error ignored;
    return plan_cwd(&planner, &ignored) && expand_path(&planner, text, &path, &ignored) ? path
                                                                                        : NULL;
}
