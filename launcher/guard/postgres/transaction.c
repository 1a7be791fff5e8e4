#include "guard/postgres/transaction.h"

enum {
    MOST_SAVEPOINTS = 1000 /* past which the older ones give nothing back */
};

static void undo_rows_after(PostgresSession *session, uint64_t kept)
{
    if (session->uncommitted_rows <= kept)
        return;
    /* Those of an earlier call, on a server's connection, are not in the count. */
    atomic_uint_fast64_t *count = &session->connection->guard->rows_changed;
    uint64_t undone = session->uncommitted_rows - kept;
    for (uint_fast64_t now = *count;
         !atomic_compare_exchange_weak(count, &now, now < undone ? 0 : now - undone);)
        continue;
    session->uncommitted_rows = kept;
}

void release_rows(PostgresSession *session, bool are_undone)
{
    if (are_undone)
        undo_rows_after(session, 0);
    session->uncommitted_rows = 0;
    json_array_clear(session->savepoints);
}

/* The latest of that name is meant, and those after it go. */
static void leave_savepoint(PostgresSession *session, const Pending *done)
{
    json_t *savepoints = session->savepoints;
    for (size_t count; (count = json_array_size(savepoints));) {
        const json_t *last = json_array_get(savepoints, count - 1);
        bool is_meant = equal(json_string_value(json_array_get(last, 0)), done->name);
        if (is_meant && done->step == STEP_ROLLBACK_TO)
            return undo_rows_after(session, (uint64_t)json_integer_value(json_array_get(last, 1)));
        json_array_remove(savepoints, count - 1);
        if (is_meant)
            return;
    }
}

void follow_transaction(PostgresSession *session, const Pending *done, const char *tag)
{
    session->is_in_block = done->step == STEP_BEGIN || equal(tag, "BEGIN") ||
                           (session->is_in_block && done->step != STEP_END);
    if (done->step == STEP_END)
        release_rows(session, equal(tag, "ROLLBACK"));
    if (done->step == STEP_RELEASE || done->step == STEP_ROLLBACK_TO)
        leave_savepoint(session, done);
    if (done->step != STEP_SAVEPOINT)
        return;
    if (json_array_size(session->savepoints) == MOST_SAVEPOINTS)
        json_array_clear(session->savepoints);
    json_array_append_new(session->savepoints, json_pack("[o I]", json_string_nocheck(done->name),
                                                         (json_int_t)session->uncommitted_rows));
}
