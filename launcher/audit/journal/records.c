#include "audit/journal/records.h"

#include "audit/journal/journal.h"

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
                                row_text(approval->request, "reach_id"));
    static const char *const KEPT[] = {"kind", "tool", "source", "session", "agent", "why"};
    for (size_t i = 0; i < COUNT(KEPT); i++)
        json_object_set(details, KEPT[i], json_object_get(approval->request, KEPT[i]));
    json_object_update(details, approval->decision);
    return record_decision(caller, action, details);
}
