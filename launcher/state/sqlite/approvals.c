#include "state/approvals.h"

#include "base/digest.h"
#include "state/sqlite/database.h"

enum {
    MOST_PENDING = 1000 /* for one agent */
};

static Approval approval_of(Store *store, const json_t *row)
{
    const Word *word = word_find(APPROVAL_WORDS, json_text_at(row, "state"));
    json_t *decision = json_object_get(row, "decision");
    Approval approval = {json_string_at(row, "id"),
                         json_text_at(row, "binding"),
                         word ? (ApprovalState)word->value : APPROVAL_CANCELLED,
                         json_count_at(row, "asked"),
                         json_count_at(row, "expires"),
                         json_is_object(decision) ? decision : NULL,
                         json_object_get(row, "request")};
    if (approval.state <= APPROVAL_APPROVED && approval.expires_ms <= store_now(store))
        approval.state = APPROVAL_EXPIRED;
    return approval;
}

Approval approval_by_id(Store *store, const char *id)
{
    return approval_of(store, SQL_ROW(store, "SELECT * FROM approvals WHERE id = ?", TEXT(id)));
}

Approval approval_by_call(Store *store, const char *reach_id)
{
    return approval_of(
        store,
        SQL_ROW(
            store,
            "SELECT * FROM approvals WHERE json_extract(CAST(request AS TEXT), '$.reach_id') = ?",
            TEXT(reach_id)));
}

Approval approval_by_binding(Store *store, const char *binding)
{
    return approval_of(store,
                       SQL_ROW(store,
                               "SELECT * FROM approvals WHERE binding = ? AND expires > ? "
                               "AND state IN ('pending', 'approved', 'denied') ORDER BY asked",
                               TEXT(binding), NUMBER(store_now(store))));
}

Approvals approvals_list(Store *store, bool only_pending)
{
    const json_t *rows =
        only_pending ? SQL(store,
                           "SELECT * FROM approvals WHERE expires > ? AND state = 'pending' "
                           "ORDER BY rowid",
                           NUMBER(store_now(store)))
                     : SQL(store, "SELECT * FROM approvals ORDER BY rowid", {0});
    Approvals approvals = {0};
    for (size_t i = 0; i < json_array_size(rows); i++)
        list_add(store->arena, &approvals, approval_of(store, json_array_get(rows, i)));
    return approvals;
}

Strings approvals_pending_in(Store *store, const char *session)
{
    const json_t *rows = SQL(store,
                             "SELECT id FROM approvals WHERE expires > ? AND state = 'pending' "
                             "AND session = ? ORDER BY rowid",
                             NUMBER(store_now(store)), TEXT(session));
    return rows_texts(store, rows, "id");
}

bool approval_ask(Store *store, Approval *approval, uint64_t lifetime_ms, Error *error)
{
    const char *agent = json_string_at(approval->request, "agent");
    uint64_t now = store_now(store);
    const json_t *queue = SQL_ROW(store,
                                  "SELECT count(*) AS length FROM approvals WHERE expires > ? AND "
                                  "state = 'pending' AND agent IS ?",
                                  NUMBER(now), TEXT(agent));
    if (json_count_at(queue, "length") >= MOST_PENDING)
        return fail(error, REASON_QUOTA_EXCEEDED,
                    "this needs approval, and the agent already has the limit of %d requests "
                    "waiting; have a person decide those in `reach approvals list`",
                    MOST_PENDING);
    *approval = (Approval){arena_format(store->arena, "ap_%.16s", digest_random().hex),
                           approval->binding,
                           APPROVAL_PENDING,
                           now,
                           now + lifetime_ms,
                           .request = approval->request};
    SQL(store, "INSERT INTO approvals VALUES (?, ?, 'pending', ?, ?, ?, ?, NULL, ?)",
        TEXT(approval->id), TEXT(approval->binding),
        TEXT(json_string_at(approval->request, "session")), TEXT(agent), NUMBER(now),
        NUMBER(approval->expires_ms), JSON(approval->request));
    return true;
}

void approval_save(Store *store, const Approval *approval)
{
    SQL(store, "UPDATE approvals SET state = ?, decision = ? WHERE id = ?",
        TEXT(word_name(APPROVAL_WORDS, (int)approval->state)), JSON(approval->decision),
        TEXT(approval->id));
}
