#include "audit/journal/decisions.h"

#include "audit/journal/journal.h"
#include "base/clock.h"

json_t *decision_by(Caller caller, const char *who, const char *reason)
{
    return json_pack("{ss sI ss ss*}", "decided_by", who, "decided_uid", (json_int_t)caller.uid,
                     "decided", timestamp_of(realtime_ms()).text, "decision_reason", reason);
}

json_t *record_decision(Caller caller, const char *action, json_t *details)
{
    json_t *record = journal_record("decision", NULL);
    json_object_set_new(record, "action", json_string(action));
    json_object_update_new(record, caller_json(caller));
    json_object_update_new(record, details);
    return record;
}

json_t *record_approval(Caller caller, const char *action, const Approval *approval)
{
    json_t *details = json_pack("{ss ss*}", "approval_id", approval->id, "call",
                                json_string_at(approval->request, "reach_id"));
    static const char *const KEPT[] = {"kind",  "tool", "source", "session",
                                       "agent", "why",  "tier",   "beyond_agent_rules"};
    for (size_t i = 0; i < COUNT(KEPT); i++)
        json_object_set(details, KEPT[i], json_object_get(approval->request, KEPT[i]));
    json_object_update(details, approval->decision);
    return record_decision(caller, action, details);
}

bool decision_commit(Store *store, json_t *record, Error *error)
{
    SCOPED_JSON json_t *owned = record;
    SCOPED(journal_close) Journal journal = {0};
    return store_works(store, error) &&
           journal_open(&journal, store->arena, store->state_folder, error) &&
           journal_append(&journal, owned, true, error) && store_commit(store, error);
}
