#include "call/recording.h"

#include "audit/journal/archive.h"
#include "base/value.h"
#include "call/records.h"
#include "call/secrets.h"
#include "call/triggers.h"

static void facts_free(CallFacts *facts)
{
    json_decref(facts->arguments);
}

static json_t *hide_value(const json_t *value, const void *context)
{
    (void)context;
    return json_is_string(value) || json_is_number(value) ? json_string(REDACTED) : NULL;
}

static json_t *recorded_arguments(const Call *call)
{
    const json_t *arguments =
        call->admission.redaction.shown_arguments ?: call->admission.arguments.complete;
    SCOPED_JSON json_t *scrubbed = scrub_json(&call->secrets, arguments);
    return may_hold_unfetched_secret(call) ? value_map(scrubbed, hide_value, NULL)
                                           : json_incref(scrubbed);
}

/* Without a whole manifest and parsed arguments, nobody can say what in their text is redacted. */
static CallFacts facts_of(const Call *call, const Plan *plan)
{
    const Admission *admission = &call->admission;
    bool are_parsed = admission->arguments.complete &&
                      !equal(admission->input.log->refused_by ?: "", "arguments");
    bool is_in_doubt = may_hold_unfetched_secret(call);
    json_t *shown = are_parsed ? recorded_arguments(call) : NULL;
    bool hides_text = !admission->input.manifest || call->manifest.redacted.count || is_in_doubt ||
                      admission->redaction.shown_arguments || admission->redaction.has_unsought ||
                      admission->redaction.unrecorded.count;
    Strings command = admission->input.manifest ? admission_shown_command(admission, plan)
                                                : call->request->command;
    command = scrub_strings(&call->secrets, &call->result->arena, command);
    if (command.count && (is_in_doubt || !admission->input.manifest ||
                          (!are_parsed && hides_text && call->request->arguments.data)))
        command.count = 1;
    return (CallFacts){call->request, call->result, &call->manifest, shown, hides_text,
                       command,       plan,         admission};
}

/* An invalid one is not kept, since it may be any file at all. */
static bool keep_manifest(Call *call, json_t *record, Error *error)
{
    Digest copy;
    if (!call->journal.path || !call->admission.input.manifest)
        return true;
    bool is_kept = archive_manifest(&call->journal, &call->manifest, &copy, error);
    if (!equal(copy.hex, call->manifest.digest.hex))
        json_object_set_new(record, "manifest_copy_sha256", json_string(copy.hex));
    return is_kept;
}

static json_t *last_record(Call *call)
{
    const Request *request = call->request;
    bool has_triggers = call->admission.input.manifest && call->manifest.triggers.count &&
                        call->journal.path && !request->is_trial && !request->only_checks;
    if (call->has_start_record && !has_triggers)
        return record_end(call->result);
    bool has_plan = call->has_start_record || call->result->reply.is_gathered;
    SCOPED(facts_free) CallFacts facts = facts_of(call, has_plan ? &call->plan : NULL);
    json_t *record = call->has_start_record ? record_end(call->result) : record_unstarted(facts);
    if (!call->has_start_record) /* the record matters more, and a failure is an alert */
        keep_manifest(call, record, &(Error){0});
    if (has_triggers)
        triggers_apply(call, facts.arguments, facts.command, record);
    return record;
}

bool append(Call *call, json_t *record, bool may_sync)
{
    SCOPED_JSON json_t *owned = record;
    int mode = call->manifest.sync.value;
    const Tool *tool = call->admission.tool;
    bool syncs = may_sync && (mode == SYNC_ALWAYS ||
                              (mode == SYNC_SIDE_EFFECTS && tool && tool->side_effect.value));
    call->journal.never_flushes = mode == SYNC_NEVER;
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
    if (state_folder_locate(arena, call->host->state_folder, &call->state_folder,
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
    SCOPED(facts_free) CallFacts facts = facts_of(call, &call->plan);
    SCOPED_JSON json_t *record = record_start(facts);
    call->has_start_record = keep_manifest(call, record, &call->journal_failure) &&
                             append(call, json_incref(record), true);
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
    if (call->request->only_checks && outcome->reason == REASON_OK)
        return true;
    if (call->has_start_record && call->journal_failure.reason != REASON_OK)
        *outcome = call->journal_failure;
    if (append(call, last_record(call), true))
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
