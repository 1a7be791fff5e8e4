#include "policy/gates/accounting.h"

#include <sys/param.h>

#include "policy/gates/checks.h"

static bool outdates_cache(const Admission *admission)
{
    for_each(tool, admission->input.manifest->tools)
        if (tool->repeats.cache.value)
            return admission->tool->side_effect.value && !admission->repeats.answered;
    return false;
}

static void count_in_session(Admission *admission, int change)
{
    Session *session = &admission->who.session;
    const Tool *tool = admission->tool;
    session->calls += (uint64_t)change;
    session->cost += (uint64_t)change * tool->gates.cost.value;
    session->effects += outdates_cache(admission);
    session_note(session, NOTE_TOOLS, tool->name.text, change);
    for_each(source, tool->sources)
        if (!withheld_source(admission->scope.withheld, source->text))
            session_note(session, NOTE_SOURCES, source->text, change);
    session_save(admission->input.store, session);
}

static void note_readings(Admission *admission)
{
    if (admission->history.is_sensitive)
        reading_note(admission->input.store, admission->history.reader, READING_SENSITIVE_TOOL,
                     admission->tool->name.text);
    for_each(source, admission->history.untrusted_sources)
        reading_note(admission->input.store, admission->history.reader, READING_UNTRUSTED_SOURCE,
                     source->text);
}

static bool has_hashes(const View *view)
{
    for_each(mask, view->masks)
        if (mask->kind.value == MASK_HASH)
            return true;
    return false;
}

static bool tries_breaker(const Admission *admission)
{
    return is_breaker_trial(&admission->tool->gates.breaker, admission->charges.breaker);
}

static bool reserves_key(const Admission *admission)
{
    return admission->tool->repeats.idempotency_key.count && !admission->repeats.answered;
}

bool accounting_charge(Admission *admission, Error *error)
{
    Store *store = admission->input.store;
    admission->who.session.denials = 0;
    if (admission->who.session.id)
        count_in_session(admission, +1);
    note_readings(admission);
    if (admission->repeats.abandoned.key)
        repeat_forget(store, &admission->repeats.abandoned);
    if (reserves_key(admission))
        repeat_save(store, &admission->repeats.own);
    if (has_hashes(&admission->tool->output.view))
        admission->charges.mask_key = store_mask_key(store);
    for_each(use, admission->charges.uses)
        meter_add(store, use);
    token_count_use(store, admission->who.chain, +1);
    if (tries_breaker(admission)) /* this call is the trial, and the others wait again */
        breaker_save(store, admission->tool->name.text,
                     (Breaker){admission->charges.breaker.failures, store_now(store)});
    if (admission->consent.approval.id) {
        admission->consent.approval.state = APPROVAL_USED;
        approval_save(store, &admission->consent.approval);
    }
    admission->charges.is_charged = store_commit(store, error);
    return admission->charges.is_charged;
}

bool accounting_begin(Admission *admission, Error *error)
{
    if (!admission->charges.is_charged || !reserves_key(admission) ||
        admission->repeats.own.state == REPEAT_BEGUN)
        return true;
    store_begin(admission->input.store, STORE_WRITES_DURABLY);
    admission->repeats.own.state = REPEAT_BEGUN;
    repeat_save(admission->input.store, &admission->repeats.own);
    bool is_stored = store_commit(admission->input.store, error);
    store_close(admission->input.store);
    return is_stored;
}

bool accounting_queue(Store *store, const Manifest *manifest, Session *session, Approval *approval,
                      Error *error)
{
    if (!approval_ask(store, approval, manifest->approvals.expiry.value, error))
        return false;
    session->expires_ms = MAX(session->expires_ms, approval->expires_ms);
    if (session->id)
        session_save(store, session);
    return true;
}

/* An identical call may have asked since the gates looked, or the session may have moved on. */
bool accounting_ask(Admission *admission, Approval *asked, Error *error)
{
    Store *store = admission->input.store;
    store_begin(store, STORE_WRITES_DURABLY);
    *asked = (Approval){0};
    Approval found = approval_by_binding(store, admission->consent.approval.binding);
    if (found.id) {
        admission->consent.approval = found;
        return true;
    }
    *asked = admission->consent.approval;
    return gate_session(&admission->input, &admission->who, error) &&
           accounting_queue(store, admission->input.manifest, &admission->who.session, asked,
                            error);
}

bool accounting_count_denial(Admission *admission, Error *error)
{
    const char *id = admission->who.names.session;
    if (!id || admission->input.request->only_checks)
        return true;
    store_begin(admission->input.store, STORE_WRITES);
    Session session = session_load(admission->input.store, id,
                                   admission->input.manifest->session.idle_expiry.value);
    session.denials++;
    if (caller_takes_session(&admission->input, &admission->who, &session))
        session_save(admission->input.store, &session);
    return store_commit(admission->input.store, error);
}

static void give_back(Admission *admission)
{
    Store *store = admission->input.store;
    uint64_t resets = admission->who.session.resets;
    bool has_session = admission->who.session.id && session_reload(store, &admission->who.session);
    if (has_session && admission->who.session.resets == resets)
        count_in_session(admission, -1);
    for_each(use, admission->charges.uses)
        meter_take_back(store, use);
    token_count_use(store, admission->who.chain, -1);
    if (admission->consent.approval.id && (has_session || !admission->who.session.id)) {
        admission->consent.approval.state = APPROVAL_APPROVED;
        approval_save(store, &admission->consent.approval);
    }
}

static bool is_required(const Manifest *manifest, const char *tool)
{
    for_each(stage, manifest->stages)
        if (texts_contain(stage->required_tools, tool))
            return true;
    return false;
}

static void note_for_breaker(Admission *admission, bool has_succeeded)
{
    Store *store = admission->input.store;
    const char *tool = admission->tool->name.text;
    uint64_t failures = breaker_load(store, tool).failures;
    /* Once it is open, only the trial may close it, and no call that was already running. */
    bool may_close =
        failures < admission->tool->gates.breaker.failures.value || tries_breaker(admission);
    if (!has_succeeded || (failures && may_close))
        breaker_save(store, tool, (Breaker){has_succeeded ? 0 : failures + 1, store_now(store)});
}

static void note_for_session(Admission *admission, bool has_succeeded)
{
    Session *session = &admission->who.session;
    const char *tool = admission->tool->name.text;
    bool meets_requirement = has_succeeded && !session_has(session, NOTE_SUCCESSES, tool) &&
                             is_required(admission->input.manifest, tool);
    if (!(meets_requirement || outdates_cache(admission)) ||
        !session_reload(admission->input.store, session))
        return;
    session_note(session, NOTE_SUCCESSES, tool, meets_requirement);
    session->effects += outdates_cache(admission);
    session_save(admission->input.store, session);
}

static void note_for_repeats(Admission *admission, const Settlement *settlement)
{
    Repeat *repeat = &admission->repeats.own;
    bool has_key = admission->tool->repeats.idempotency_key.count;
    repeat->state = settlement->effect == EFFECT_UNKNOWN ? REPEAT_BEGUN : REPEAT_DONE;
    repeat->kept = settlement->kept;
    if (has_key ? settlement->effect != EFFECT_NONE : settlement->status == RUN_SUCCEEDED)
        repeat_save(admission->input.store, repeat);
    else if (has_key)
        repeat_forget(admission->input.store, repeat);
}

bool accounting_settle(Admission *admission, const Settlement *settlement, Error *error)
{
    RunStatus status = settlement->status;
    if (!admission->charges.is_charged)
        return true;
    store_begin(admission->input.store, STORE_WRITES);
    if (status == RUN_NOT_STARTED)
        give_back(admission);
    else if (admission->who.session.id)
        note_for_session(admission, status != RUN_FAILED);
    if (admission->tool->gates.breaker.line && (status == RUN_SUCCEEDED || status == RUN_FAILED))
        note_for_breaker(admission, status == RUN_SUCCEEDED);
    if (admission->repeats.own.key && !admission->repeats.answered)
        note_for_repeats(admission, settlement);
    return store_commit(admission->input.store, error);
}
