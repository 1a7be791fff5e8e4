#include "policy/gates/gate.h"

#include "policy/gates/accounting.h"
#include "state/locks.h"

/* What a gate made of a failed database counts for nothing. */
static bool leave_gate(const GateInput *input, bool has_passed, Error *error)
{
    if (store_works(input->store, error) && has_passed)
        return true;
    input->log->refused_by = input->log->gate;
    return false;
}

/* Runs a gate under the name that the journal gives it. */
#define GATE(name, passes) (input->log->gate = (name), leave_gate(input, (passes), error))

static bool gate_registered(Admission *admission, Error *error)
{
    const Manifest *manifest = admission->input.manifest;
    const char *name = admission->input.request->tool;
    if ((admission->tool = manifest_tool(manifest, name))) {
        const Served *served = &admission->tool->served;
        gate_cite(&admission->input, admission->tool->line);
        return !served->fault || fail_at(error, REASON_TOOL_CHANGED, served->name.line,
                                         "%s cannot be called: %s", name, served->fault);
    }
    Spelling spelling = {.typed = name};
    AvailableTools tools = gates_available_tools(admission, error);
    for_each(entry, tools)
        spelling_offer(&spelling, entry->tool->name.text);
    return fail_at(
        error, REASON_TOOL_NOT_REGISTERED, manifest->tools.line, "%s declares no tool `%.200s`%s",
        manifest->path, name,
        spelling_advice(admission->input.arena, &spelling, "; add it under `reach.tools`"));
}

/* clang-format off */
static bool read_request(const GateInput *input, CallArguments *arguments, Redaction *redaction,
                         Error *error)
{
    if (!GATE("caller", gate_proof(input, error))) {
        redaction->has_unsought = true; /* nobody has looked for secrets in its arguments */
        return false;
    }
    return GATE("arguments", gate_arguments(input, arguments, redaction, error)) &&
           GATE("redaction", gate_redaction(input, arguments->complete, redaction, error));
}

/* The token says whose call it is, and an open circuit answers for all that follows. */
static bool identify(const GateInput *input, Principal *who, Error *error)
{
    return GATE("token", gate_token(input, who, error)) &&
           GATE("caller", gate_caller(input, who, error)) &&
           GATE("session", gate_session(input, who, error));
}

static bool find_tool(Admission *admission, Error *error)
{
    const GateInput *input = &admission->input;
    return GATE("registered", gate_registered(admission, error)) &&
           GATE("defaults", gate_defaults(input, admission->tool, &admission->arguments,
                                          &admission->redaction, error));
}

static bool authorize(const GateInput *input, const Tool *tool, const Principal *who,
                      const CallArguments *arguments, CallScope *scope, Error *error)
{
    return GATE("environment", gate_environment(input, tool->name.text, tool->gates.environments,
                                                who->names.environment, error)) &&
           GATE("agent", gate_agent(input, tool, who, arguments->given, &scope->allowances,
                                    error)) &&
           GATE("stage", gate_stage(input, tool, &who->session, scope, error)) &&
           GATE("delegation", gate_delegation(input, tool, who->chain, arguments->complete,
                                              &scope->withheld, error));
}

static bool validate(const GateInput *input, const Tool *tool, const CallArguments *arguments,
                     Texts redacted, Error *error)
{
    return GATE("operation", gate_operation(input, tool, arguments->complete, error)) &&
           GATE("schema", gate_schema(input, &tool->input_schema, arguments->given, redacted,
                                      error)) &&
           GATE("values", gate_values(input, tool, arguments->complete, error)) &&
           GATE("sql", gate_sql(input, tool, arguments->complete, redacted, error));
}

static bool screen_call(Admission *admission, Error *error)
{
    const GateInput *input = &admission->input;
    const CallArguments *arguments = &admission->arguments;
    Principal *who = &admission->who;
    if (!identify(input, who, error) || !find_tool(admission, error))
        return false;
    const Tool *tool = admission->tool;
    return authorize(input, tool, who, arguments, &admission->scope, error) &&
           validate(input, tool, arguments, admission->redaction.keys, error) &&
           GATE("spelling", gate_spelling(&tool->input_schema, arguments->given, error)) &&
           GATE("consent", gate_consent(input, tool, who->names.environment, arguments->complete,
                                        admission->scope.allowances, &admission->consent));
}

/* The token, the session and its stage are read again, now that nobody else can count. */
static bool count(Admission *admission, Error *error)
{
    const GateInput *input = &admission->input;
    const Tool *tool = admission->tool;
    const char *name = tool->name.text;
    uint64_t cost = tool->gates.cost.value;
    const Session *session = &admission->who.session;
    Uses *uses = &admission->charges.uses;
    return GATE("token", gate_token(input, &admission->who, error)) &&
           GATE("session", gate_session(input, &admission->who, error)) &&
           GATE("stage", gate_same_stage(input, tool, session, admission->scope.withheld, error)) &&
           GATE("budget", gate_budget(input, name, cost, session, error)) &&
           GATE("identical", gate_identical(input, name, session, admission->arguments.complete,
                                            uses, error)) &&
           GATE("rate", gate_rate(input, name, tool->gates.rates, uses, error)) &&
           GATE("quota", gate_quota(input, cost, admission->scope.allowances, uses, error)) &&
           GATE("history", gate_history(admission, &admission->history, &admission->consent)) &&
           GATE("repeat", gate_repeat(admission, &admission->repeats, error));
}

/* A replay runs nothing, and so has no need of these. */
static bool may_run(Admission *admission, Error *error)
{
    const GateInput *input = &admission->input;
    const Tool *tool = admission->tool;
    return GATE("breaker", gate_breaker(input, tool->name.text, &tool->gates.breaker,
                                        &admission->charges.breaker, error)) &&
           GATE("lock", gate_lock(input, tool->gates.locks, admission->arguments.complete,
                                  error)) &&
           GATE("approval", gate_approval(admission, &admission->consent.approval, error)) &&
           GATE("cache", gate_cache(admission, &admission->repeats));
}
/* clang-format on */

bool gates_screen(Admission *admission, Error *error)
{
    const GateInput *input = &admission->input;
    const Manifest *manifest = input->manifest;
    input->store->project = digest_number(manifest->project.text ?: manifest->home);
    if (!read_request(input, &admission->arguments, &admission->redaction, error))
        return false;
    if (input->request->is_trial)
        return find_tool(admission, error) &&
               validate(input, admission->tool, &admission->arguments, admission->redaction.keys,
                        error);
    bool has_passed = screen_call(admission, error);
    store_begin(input->store, STORE_READS);
    return has_passed;
}

bool gates_admit(Admission *admission, Error *error)
{
    const GateInput *input = &admission->input;
    bool only_checks = input->request->only_checks;
    if (input->request->is_trial) {
        admission->charges.mask_key = ""; /* nobody gets its output */
        return true;
    }
    /* A first look, since a need for consent decides how the charge is written. */
    input->log->gate = "history";
    gate_history(admission, &admission->history, &admission->consent);
    /* A lost count is a small matter, but an approval may not work twice. */
    bool uses_approval = admission->consent.reasons.count || input->request->approval;
    StoreMode mode = uses_approval ? STORE_WRITES_DURABLY : STORE_WRITES;
    store_begin(input->store, only_checks ? STORE_READS : mode);
    bool has_passed = count(admission, error) &&
                      (admission->repeats.answered || may_run(admission, error)) &&
                      (only_checks || accounting_charge(admission, error));
    if (!has_passed)
        locks_release(input->store);
    store_close(input->store); /* no process of the call inherits it */
    return has_passed;
}

bool gates_offer(const Admission *admission, AvailableTool *entry, Error *error)
{
    GateInput input = admission->input;
    const Principal *who = &admission->who;
    SCOPED(arena_free) Arena arena = {0};
    GateLog log = {0};
    CallScope scope = {0};
    Consent consent = {0};
    input.arena = &arena;
    input.log = &log;
    if (!authorize(&input, entry->tool, who, &(CallArguments){0}, &scope, error))
        return false;
    gate_consent(&input, entry->tool, who->names.environment, NULL, scope.allowances, &consent);
    entry->needs_approval = consent.reasons.count;
    return true;
}

AvailableTools gates_available_tools(const Admission *admission, Error *refusal)
{
    AvailableTools tools = {0};
    for_each(tool, admission->input.manifest->tools) {
        AvailableTool entry = {tool};
        if (gates_offer(admission, &entry, refusal))
            list_add(admission->input.arena, &tools, entry);
    }
    return tools;
}

/* A session whose circuit is open still has its tools. */
bool gates_identify(Admission *admission, Error *error)
{
    const GateInput *input = &admission->input;
    return GATE("caller", gate_proof(input, error)) &&
           (identify(input, &admission->who, error) || error->reason == REASON_CIRCUIT_OPEN);
}
