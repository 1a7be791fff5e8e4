#include "policy/gates/ledger.h"

#include <sys/param.h>

#include "policy/gates/gate.h"

StoreMode ledger_mode(const Admission *admission)
{
    return admission->consents.count || admission->request->approval ? STORE_WRITES_TO_DISK
                                                                     : STORE_WRITES;
}

static bool outdates_cache(const Admission *admission)
{
    for_each(tool, admission->manifest->tools)
        if (tool->repeats.cache.value)
            return admission->tool->side_effect.value && !admission->answered;
    return false;
}

static void count_in_session(Admission *admission, int change)
{
    Session *session = &admission->session;
    const Tool *tool = admission->tool;
    session->calls += (uint64_t)change;
    session->cost += (uint64_t)change * tool->gates.cost.value;
    session->effects += outdates_cache(admission);
    session_note(session, NOTE_TOOLS, tool->name.text, change);
    for_each(source, tool->sources)
        if (!withholding_of(admission->withheld, source->text))
            session_note(session, NOTE_SOURCES, source->text, change);
    session_save(admission->store, session);
}

static void note_readings(Admission *admission)
{
    if (admission->is_sensitive)
        reading_note(admission->store, admission->reader, READING_SENSITIVE_TOOL,
                     admission->tool->name.text);
    for_each(source, admission->untrusted_sources)
        reading_note(admission->store, admission->reader, READING_UNTRUSTED_SOURCE, source->text);
}

static bool has_hashes(const View *view)
{
    for_each(mask, view->masks)
        if (mask->kind.value == MASK_HASH)
            return true;
    return false;
}

static bool reserves_key(const Admission *admission)
{
    return admission->tool->repeats.idempotency_key.count && !admission->answered;
}

bool ledger_charge(Admission *admission, Error *error)
{
    Store *store = admission->store;
    admission->session.denials = 0;
    if (admission->session.id)
        count_in_session(admission, +1);
    note_readings(admission);
    if (admission->abandoned.key)
        repeat_forget(store, &admission->abandoned);
    if (reserves_key(admission))
        repeat_save(store, &admission->repeat);
    if (has_hashes(&admission->tool->output.view))
        admission->mask_key = store_mask_key(store);
    for_each(use, admission->uses)
        meter_add(store, use);
    token_count_use(store, admission->chain, +1);
    if (is_breaker_trial(admission)) /* this call is the trial, and the others wait again */
        breaker_save(store, admission->tool->name.text,
                     (Breaker){admission->breaker.failures, store_now(store)});
    if (admission->approval.id) {
        admission->approval.state = APPROVAL_USED;
        approval_save(store, &admission->approval);
    }
    admission->is_charged = store_commit(store, error);
    return admission->is_charged;
}

bool ledger_begin(Admission *admission, Error *error)
{
    if (!admission->is_charged || !reserves_key(admission) ||
        admission->repeat.state == REPEAT_BEGUN)
        return true;
    store_begin(admission->store, STORE_WRITES_TO_DISK);
    admission->repeat.state = REPEAT_BEGUN;
    repeat_save(admission->store, &admission->repeat);
    bool is_stored = store_commit(admission->store, error);
    store_close(admission->store);
    return is_stored;
}

bool ledger_queue(Store *store, const Manifest *manifest, Session *session, Approval *approval,
                  Error *error)
{
    if (!approval_ask(store, approval, manifest->approvals.expiry.value, error))
        return false;
    session->expires_ms = MAX(session->expires_ms, approval->expires_ms);
    if (session->id)
        session_save(store, session);
    return true;
}

/* An identical call may have asked since the gates have looked, or the session may have moved on.
 */
bool ledger_ask(Admission *admission, Approval *asked, Error *error)
{
    Store *store = admission->store;
    store_begin(store, STORE_WRITES_TO_DISK);
    *asked = (Approval){0};
    Approval found = approval_by_binding(store, admission->approval.binding);
    if (found.id) {
        admission->approval = found;
        return true;
    }
    *asked = admission->approval;
    return gate_session(admission, error) &&
           ledger_queue(store, admission->manifest, &admission->session, asked, error);
}

bool ledger_count_denial(Admission *admission, Error *error)
{
    const char *id = admission->request->identity.session;
    if (!id || admission->request->only_checks)
        return true;
    store_begin(admission->store, STORE_WRITES);
    Session session =
        session_load(admission->store, id, admission->manifest->session.idle_expiry.value);
    session.denials++;
    if (caller_takes_session(admission, &session))
        session_save(admission->store, &session);
    return store_commit(admission->store, error);
}

static void give_back(Admission *admission)
{
    Store *store = admission->store;
    uint64_t resets = admission->session.resets;
    bool has_session = admission->session.id && session_reload(store, &admission->session);
    if (has_session && admission->session.resets == resets)
        count_in_session(admission, -1);
    for_each(use, admission->uses)
        meter_take_back(store, use);
    token_count_use(store, admission->chain, -1);
    if (admission->approval.id && (has_session || !admission->session.id)) {
        admission->approval.state = APPROVAL_APPROVED;
        approval_save(store, &admission->approval);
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
    Store *store = admission->store;
    const char *tool = admission->tool->name.text;
    uint64_t failures = breaker_load(store, tool).failures;
    /* Once it is open, only the trial may close it, and no call that was already running. */
    bool may_close =
        failures < admission->tool->gates.breaker.failures.value || is_breaker_trial(admission);
    if (!has_succeeded || (failures && may_close))
        breaker_save(store, tool, (Breaker){has_succeeded ? 0 : failures + 1, store_now(store)});
}

static void note_for_session(Admission *admission, bool has_succeeded)
{
    Session *session = &admission->session;
    const char *tool = admission->tool->name.text;
    bool meets_requirement = has_succeeded && !session_has(session, NOTE_SUCCESSES, tool) &&
                             is_required(admission->manifest, tool);
    if (!(meets_requirement || outdates_cache(admission)) ||
        !session_reload(admission->store, session))
        return;
    session_note(session, NOTE_SUCCESSES, tool, meets_requirement);
    session->effects += outdates_cache(admission);
    session_save(admission->store, session);
}

static void note_for_repeats(Admission *admission, const Settlement *settlement)
{
    Repeat *repeat = &admission->repeat;
    bool has_key = admission->tool->repeats.idempotency_key.count;
    repeat->state = settlement->effect == EFFECT_UNKNOWN ? REPEAT_BEGUN : REPEAT_DONE;
    repeat->kept = settlement->kept;
    if (has_key ? settlement->effect != EFFECT_NONE : settlement->fate == FATE_SUCCEEDED)
        repeat_save(admission->store, repeat);
    else if (has_key)
        repeat_forget(admission->store, repeat);
}

bool ledger_settle(Admission *admission, const Settlement *settlement, Error *error)
{
    Fate fate = settlement->fate;
    if (!admission->is_charged)
        return true;
    store_begin(admission->store, STORE_WRITES);
    if (fate == FATE_NOT_STARTED)
        give_back(admission);
    else if (admission->session.id)
        note_for_session(admission, fate != FATE_FAILED);
    if (admission->tool->gates.breaker.line && (fate == FATE_SUCCEEDED || fate == FATE_FAILED))
        note_for_breaker(admission, fate == FATE_SUCCEEDED);
    if (admission->repeat.key && !admission->answered)
        note_for_repeats(admission, settlement);
    return store_commit(admission->store, error);
}
