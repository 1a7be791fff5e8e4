#include "call/advice.h"

#include "policy/gates/access.h"
#include "policy/gates/builtins.h"

static void add_names(Result *result, AvailableTools tools, bool only_runnable)
{
    for_each(entry, tools)
        if (!only_runnable || entry->is_builtin || entry->tool->run.command.count)
            list_add(&result->arena, &result->available_tools,
                     arena_copy(&result->arena, entry->tool->name.text));
}

static bool has_builtin(AvailableTools builtins, Builtin builtin)
{
    for_each(entry, builtins)
        if (equal(entry->tool->name.text, BUILTIN_NAMES[builtin]))
            return true;
    return false;
}

static bool lacks_source(const Call *call)
{
    for_each(withheld, call->admission.scope.withheld)
        if (texts_contain(call->admission.tool->sources, withheld->source->name.text))
            return true;
    return false;
}

/* NULL where no built-in tool helps. */
static const char *step_by_builtin(const Call *call, const Admission *caller,
                                   AvailableTools builtins)
{
    const Tool *tool = call->admission.tool;
    bool may_ask = tool && has_builtin(builtins, BUILTIN_REQUEST_ACCESS);
    switch (call->result->outcome.reason) {
    case REASON_REQUIRES_APPROVAL:
        return has_builtin(builtins, BUILTIN_CALL_STATUS)
                   ? "Go on with other work, or wait for the decision with reach_call_status"
                   : NULL;
    case REASON_UNDECLARED_ACCESS:
        return may_ask && lacks_source(call)
                   ? "If the tool needs a source that is withheld, ask for that with "
                     "reach_request_access"
                   : NULL;
    case REASON_POLICY_DENIED:
        may_ask = may_ask && access_would_help(caller, tool);
        if (equal(call->admission.input.log->refused_by ?: "", "stage") &&
            has_builtin(builtins, BUILTIN_NEXT_STAGE))
            return may_ask ? "Finish this stage and call reach_next_stage, or ask for the tool "
                             "with reach_request_access"
                           : "Finish this stage and call reach_next_stage";
        return may_ask ? "Ask for the tool with reach_request_access, or use one that you have"
                       : NULL;
    default:
        return NULL;
    }
}

/* The call may have been refused before, or because, anybody knew whose it is. */
static void advise_model(Call *call)
{
    Result *result = call->result;
    Admission caller = admission_begin(call->admission.input);
    store_begin(&call->store, STORE_READS);
    if (gates_identify(&caller, &(Error){0})) {
        AvailableTools builtins = builtins_available(&caller);
        result->next_step = step_by_builtin(call, &caller, builtins);
        add_names(result, gates_available_tools(&caller, &(Error){0}), true);
        add_names(result, builtins, true);
        result->lists_tools = store_works(&call->store, &(Error){0});
    }
    store_close(&call->store);
}

void advise(Call *call)
{
    Result *result = call->result;
    const Error *outcome = &result->outcome;
    const Tool *tool = result->tool ? manifest_tool(&call->manifest, result->tool) : NULL;
    result->approval_id = call->admission.consent.approval.id;
    if (result->approval_id)
        result->approval_id = arena_copy(&result->arena, result->approval_id);
    if (outcome->reason != REASON_OK && tool && tool->fallback_action.text)
        result->fallback_action = arena_copy(&result->arena, tool->fallback_action.text);
    result->is_builtin = equal(call->admission.input.log->refused_by ?: "", GATE_BUILTIN);
    if (call->route->is_for_mcp && call->admission.input.manifest &&
        (error_is_denial(outcome) || outcome->reason == REASON_REQUIRES_APPROVAL ||
         outcome->reason == REASON_USAGE || outcome->reason == REASON_UNDECLARED_ACCESS))
        advise_model(call);
    else if (outcome->reason == REASON_TOOL_NOT_REGISTERED)
        add_names(result, gates_available_tools(&call->admission, &(Error){0}), false);
}
