/* Puts the call on record. */
#include "audit/records.h"
#include "call/parts.h"

/* Without a whole manifest and parsed arguments, nobody can say what in their text is redacted. */
static json_t *record_of(const Call *call, json_t *(*make)(CallFacts), const Plan *plan)
{
    const Admission *admission = &call->admission;
    SCOPED_JSON json_t *found = admission_json(admission);
    bool are_parsed = admission->arguments && !equal(admission->refused_by ?: "", "arguments");
    SCOPED_JSON json_t *shown =
        are_parsed ? scrub_json(&call->secrets, admission->shown_arguments ?: admission->arguments)
                   : NULL;
    bool hides_text =
        !admission->manifest || call->manifest.redacted.count || admission->scrubber.count;
    Strings command =
        admission->manifest ? admission_shown_command(admission, plan) : call->request.command;
    command = scrub_strings(&call->secrets, &call->result->arena, command);
    if (!are_parsed && hides_text && call->request.arguments.data && command.count)
        command.count = 1;
    return make((CallFacts){&call->request, call->result, &call->manifest, shown, hides_text,
                            command, plan, found});
}

bool append(Call *call, json_t *record, bool may_sync)
{
    SCOPED_JSON json_t *owned = record;
    int mode = call->manifest.sync.value;
    const Tool *tool = call->admission.tool;
    bool syncs = may_sync && (mode == SYNC_ALWAYS ||
                              (mode == SYNC_SIDE_EFFECTS && tool && tool->side_effect.value));
    return call->journal.path &&
           journal_append(&call->journal, owned, syncs, &call->journal_failure);
}

bool append_event(void *call, EventKind kind, const Event *event)
{
    return append(call, record_event(((Call *)call)->result, kind, event), false);
}

void open_journal(Call *call)
{
    Arena *arena = &call->result->arena;
    if (state_folder_locate(arena, call->request.state_folder, &call->state_folder,
                            &call->journal_failure))
        journal_open(&call->journal, arena, call->state_folder, &call->journal_failure);
}

bool journal_works(const Call *call, Error *error)
{
    if (call->journal_failure.reason != REASON_OK)
        *error = call->journal_failure;
    return call->journal_failure.reason == REASON_OK;
}

bool record_the_start(Call *call, Error *error)
{
    call->has_start_record = append(call, record_of(call, record_start, &call->plan), true);
    return journal_works(call, error);
}

/* A refusal stands even where it cannot be recorded. A run that cannot be is an error. */
bool record_the_end(Call *call)
{
    Result *result = call->result;
    Error *outcome = &result->outcome;
    result->latency_us = monotonic_us() - result->started_us;
    result->rule = result->rule ?: manifest_rule(&result->arena, &call->manifest, outcome->line);
    if (!result->enforcer)
        result->protections = (Protections){0};
    if (call->request.only_checks && outcome->reason == REASON_OK)
        return true;
    if (call->has_start_record && call->journal_failure.reason != REASON_OK)
        *outcome = call->journal_failure;
    if (append(call,
               call->has_start_record ? record_end(result)
                                      : record_of(call, record_unstarted,
                                                  result->reply.is_gathered ? &call->plan : NULL),
               true))
        return true;
    const Error earlier = *outcome;
    bool is_repeat = !call->has_start_record && result->reply.is_gathered;
    if (is_repeat)
        reply_free(&result->reply);
    if (earlier.reason != REASON_AUDIT_UNAVAILABLE)
        error_set(outcome,
                  call->has_start_record || is_repeat ? REASON_AUDIT_UNAVAILABLE : earlier.reason,
                  earlier.line, "%s. This is not on record: %s",
                  is_repeat          ? "an earlier call's result is withheld"
                  : *earlier.message ? earlier.message
                                     : "the tool ran",
                  call->journal_failure.message);
    return !call->has_start_record;
}
