#include "audit/journal/decisions.h"

#include "audit/journal/journal.h"
#include "base/clock.h"

json_t *decision_by(Caller caller, const char *who, const char *reason)
{
    return json_pack("{ss sI ss ss*}", "decided_by", who, "decided_uid", (json_int_t)caller.uid,
                     "decided", timestamp_of(realtime_ms()).text, "decision_reason", reason);
}

bool decision_commit(Store *store, json_t *record, Error *error)
{
    SCOPED_JSON json_t *owned = record;
    SCOPED(journal_close) Journal journal = {0};
    return store_works(store, error) &&
           journal_open(&journal, store->arena, store->state_folder, error) &&
           journal_append(&journal, owned, true, error) && store_commit(store, error);
}
