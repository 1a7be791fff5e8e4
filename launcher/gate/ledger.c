#include "gate/ledger.h"

#include <sys/param.h>

StoreMode ledger_mode(const Admission *admission)
{
    return admission->consents.count || admission->request->approval ? STORE_WRITES_TO_DISK
                                                                     : STORE_WRITES;
}

static void count_in_session(Admission *admission, int change)
{
    Session *session = &admission->session;
    const Tool *tool = admission->tool;
    session->calls += (uint64_t)change;
    session->cost += (uint64_t)change * tool->cost.value;
    session_note(session, NOTE_TOOLS, tool->name.text, change);
    for_each(source, tool->sources)
        if (!withholding_of(admission->withheld, source->text))
            session_note(session, NOTE_SOURCES, source->text, change);
    session_save(admission->store, session);
}

static bool is_breaker_open(const Admission *admission)
{
    const BreakerRule *rule = &admission->tool->breaker;
    return rule->line && admission->breaker.failures >= rule->failures.value;
}

bool ledger_charge(Admission *admission, Error *error)
{
    Store *store = admission->store;
    admission->session.denials = 0;
    if (admission->session.id)
        count_in_session(admission, +1);
    for_each(use, admission->uses)
        meter_add(store, use);
    token_count_use(store, admission->chain, +1);
    if (is_breaker_open(admission)) /* this call is the trial, and the others wait again */
        breaker_save(store, admission->tool->name.text,
                     (Breaker){admission->breaker.failures, store_now(store)});
    if (admission->approval.id) {
        admission->approval.state = APPROVAL_USED;
        approval_save(store, &admission->approval);
    }
    admission->is_charged = store_commit(store, error);
    return admission->is_charged;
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

static bool queue_request(Admission *admission, Error *error)
{
    Approval approval = admission->approval;
    admission->has_asked = ledger_queue(admission->store, admission->manifest, &admission->session,
                                        &approval, error) &&
                           store_commit(admission->store, error);
    if (admission->has_asked)
        admission->approval = approval;
    return admission->has_asked;
}

void ledger_ask(Admission *admission, Error *error)
{
    if (!admission->approval.id && admission->request->only_checks)
        error_add(error, "Without --check, the call would ask for it");
    else if (admission->approval.id || queue_request(admission, error))
        error_add(error,
                  "A person can see it with `reach approvals show %s`; once they have approved, "
                  "make the identical call again",
                  admission->approval.id);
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

static void note_ending(Admission *admission, bool has_succeeded)
{
    Store *store = admission->store;
    Session *session = &admission->session;
    const char *tool = admission->tool->name.text;
    if (admission->tool->breaker.line) {
        uint64_t failures = breaker_load(store, tool).failures;
        /* Once it is open, only the trial may close it, and no call that was already running. */
        bool may_close =
            failures < admission->tool->breaker.failures.value || is_breaker_open(admission);
        if (!has_succeeded || (failures && may_close))
            breaker_save(store, tool,
                         (Breaker){has_succeeded ? 0 : failures + 1, store_now(store)});
    }
    if (has_succeeded && session->id && !session_has(session, NOTE_SUCCESSES, tool) &&
        is_required(admission->manifest, tool) && session_reload(store, session)) {
        session_note(session, NOTE_SUCCESSES, tool, +1);
        session_save(store, session);
    }
}

bool ledger_settle(Admission *admission, Fate fate, Error *error)
{
    if (!admission->is_charged)
        return true;
    store_begin(admission->store, STORE_WRITES);
    if (fate == FATE_NOT_STARTED)
        give_back(admission);
    else
        note_ending(admission, fate == FATE_SUCCEEDED);
    return store_commit(admission->store, error);
}
