#include "policy/plan/plan.h"

#include "base/cleanup.h"
#include "policy/manifest/places.h"
#include "policy/plan/parts.h"

static const Limits DEFAULT_LIMITS[LEVEL_COUNT] = {
    /* memory, processes, thousandths of a CPU, milliseconds, scratch */
    [LEVEL_READ] = {{512 * MIB}, {128}, {2000}, {30000}, {256 * MIB}},
    [LEVEL_WRITE] = {{1 * GIB}, {256}, {2000}, {60000}, {512 * MIB}},
    [LEVEL_ADMIN] = {{2 * GIB}, {512}, {4000}, {300000}, {1 * GIB}},
};

static Amount or_default(Amount declared, Amount standard)
{
    return declared.line ? declared : standard;
}

Limits tool_limits(const Tool *tool)
{
    const SandboxSettings *sandbox = &tool->sandbox;
    const Limits *standard = &DEFAULT_LIMITS[tool->level.value];
    return (Limits){
        .memory = or_default(sandbox->limits.memory, standard->memory),
        .processes = or_default(sandbox->limits.processes, standard->processes),
        .cpu = or_default(sandbox->limits.cpu, standard->cpu),
        .timeout = or_default(sandbox->limits.timeout, standard->timeout),
        .scratch = or_default(sandbox->limits.scratch, standard->scratch),
        .file_size = sandbox->limits.file_size,
    };
}

static bool plan_limits(Plan *plan, const PlanInput *input, Error *error)
{
    (void)error;
    const SandboxSettings *sandbox = &plan->tool->sandbox;
    plan->limits = tool_limits(plan->tool);
    plan->waived = input->request.allow_missing;
    for_each(promise, sandbox->allow_missing)
        plan->waived |= 1U << promise->value;
    for_each(capability, sandbox->capabilities)
        plan->capabilities |= UINT64_C(1) << capability->value;
    return true;
}

static bool places_take_all(const Plan *plan, const PlanInput *input)
{
    const Tool *tool = plan->tool;
    bool has_places = false;
    for_each(element, tool->run.command)
        has_places = has_places || place_next(plan->arena, tool, element->text).start;
    if (!has_places || (input->request.command.count && !plan->sidecar.socket))
        return false;
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)input->arguments, name, value)
        if (!json_is_null(value) && !tool_has_place(tool, name))
            return false;
    return true;
}

static bool plan_input(Plan *plan, const PlanInput *input, Error *error)
{
    (void)error;
    const Choice declared = plan->tool->run.stdin_mode;
    plan->stdin_mode = (StdinMode)declared.value;
    if (plan->stdin_mode == STDIN_UNSET)
        plan->stdin_mode = input->request.has_arguments ? STDIN_ARGS : STDIN_INHERIT;
    if (plan->stdin_mode == STDIN_ARGS && !declared.line && places_take_all(plan, input))
        plan->stdin_mode = STDIN_NONE;
    plan->input = input->arguments_text.data ? input->arguments_text
                                             : (Bytes){arena_copy(plan->arena, "{}"), 2};
    return true;
}

/* Each step may use what those before it made. */
static PlanStep *const STEPS[] = {
    plan_limits,     plan_input,        plan_private_folders, plan_cwd,      plan_environment,
    plan_account,    plan_baseline,     plan_command,         plan_program,  plan_pin,
    plan_grants,     plan_dependencies, plan_network,         plan_secrets,  plan_deny_rules,
    plan_side_files, plan_git_settings, plan_kernel_rights,   plan_listings,
};

/* The last steps find no fault, and the last two matter only to a plan that runs. */
static bool stops_at(const PlanInput *input, PlanStep *step)
{
    return (input->stops_at_command && step == plan_grants) ||
           (input->is_only_checked && step == plan_side_files) ||
           (input->survey && step == plan_kernel_rights);
}

static PlannedTool planned_tool(const Tool *tool)
{
    return (PlannedTool){
        .name = tool->name.text,
        .level = (Level)tool->level.value,
        .on_violation = (OnViolation)tool->run.on_violation.value,
        .has_private_tmp = tool->sandbox.private_tmp.value,
        .has_view = view_line(&tool->output.view),
        .syscalls = tool->sandbox.syscalls,
        .capabilities = tool->sandbox.capabilities,
        .line = tool->line,
        .cwd_line = tool->run.cwd.line,
        .sha256_line = tool->run.sha256.line,
        .user_line = tool->sandbox.user.line,
    };
}

bool plan_make(Plan *plan, Arena *arena, const PlanInput *input, Error *error)
{
    *plan = (Plan){
        .declared = planned_tool(input->tool),
        .arena = arena,
        .manifest = input->manifest,
        .tool = input->tool,
        .survey = input->survey ?: survey_start(arena),
        .is_only_checked = input->is_only_checked,
        .id = input->id,
        .layout = input->layout,
        .pinned_fd = -1,
        .doubt = arena_alloc(arena, sizeof(char *)),
        .faults = input->faults,
        .is_observed = input->request.is_observed,
        .opens_network = input->request.opens_network,
        .sidecar = input->request.sidecar,
        .withheld = input->withheld,
    };
    for (size_t i = 0; i < COUNT(STEPS) && !stops_at(input, STEPS[i]); i++)
        if (!STEPS[i](plan, input, error) && !note_and_go_on(plan, error))
            return false;
    return plan_is_certain(plan, error);
}

void plan_free(Plan *plan)
{
    if (plan->arena)
        close_fd(&plan->pinned_fd);
}

bool plan_names_syscall(const Plan *plan, int number)
{
    for_each(named, plan->declared.syscalls)
        if (named->value == number)
            return true;
    return false;
}
