#include "guard/postgres/running.h"

#include <inttypes.h>

#include "guard/postgres/asking.h"
#include "guard/postgres/replies.h"

Run run_of(PostgresSession *session, Form *form)
{
    Guard *guard = session->connection->guard;
    if (form->shown && (!form->counts || form->turn != guard->turn)) {
        form->turn = guard->turn;
        form->counts = record_form(guard, form->operation, form->shown, form->targets);
    }
    Run run = {form->effects, form->operation, form->counts};
    if (run.effects.change && session->terms.row_limit_line)
        snprintf(run.object, sizeof run.object, "%s",
                 form->targets.items[0] + strlen(session->target) +
                     !equal(form->targets.items[0], session->target));
    return run;
}

bool run_is_limited(const PostgresSession *session, const Run *run)
{
    return session->terms.row_limit_line && run->effects.change;
}

static void refuse_for_limit(PostgresSession *session, const Run *run, const char *message,
                             const char *hint)
{
    refuse_message(session, &(Objection){SQLSTATE_REFUSED, message, hint, OPERATION_WRITE,
                                         run->object, session->terms.row_limit_line});
}

/* FETCH can run a portal too, and then goes on record as that portal's query. */
static bool may_fetch(const PostgresSession *session, Run *run)
{
    const json_t *portal = json_object_get(session->portals, run->effects.name);
    const char *bytes = json_string_value(json_array_get(portal, PORTAL_RUN));
    Run bound;
    if (!bytes)
        return !portal;
    memcpy(&bound, bytes, sizeof bound);
    run->counts = bound.counts ?: run->counts;
    return bound.operation == OPERATION_READ;
}

/* Returns why the guard would not see what it does; or NULL. */
static const char *out_of_sight(PostgresSession *session, Run *run)
{
    if (run->effects.step == STEP_FETCH && !may_fetch(session, run))
        return "Reach runs this portal only by Execute; FETCH and MOVE are for a plain query";
    if (run->effects.may_commit && run_is_limited(session, run) && await_replies(session) &&
        !session->is_in_block)
        return "a procedure could commit more than max_rows_changed; call it in a transaction";
    return NULL;
}

static void refuse_uncounted(PostgresSession *session, const Run *run)
{
    refuse_for_limit(session, run,
                     "Reach cannot count the rows that this changes; use a plain INSERT, UPDATE "
                     "or DELETE",
                     "for this statement, max_rows_changed needs track_counts in the server, and a "
                     "transaction that changes no foreign table");
}

bool run_prepare(PostgresSession *session, Run *run)
{
    bool is_counted = true;
    const char *fault = out_of_sight(session, run);
    if (fault) {
        refuse_message(session, &(Objection){"0A000", fault});
        return false;
    }
    if (run->effects.changes_schema ||
        (run->operation == OPERATION_WRITE && run->effects.change != CHANGE_COUNTED))
        session->uncommitted_rows = 0; /* it may commit them unseen */
    if (!run_is_limited(session, run))
        return true;
    if (!await_replies(session) || session->has_failed ||
        (run->effects.change == CHANGE_MEASURED &&
         !ask_changes(session, &run->rows_before, &is_counted)))
        return false;
    if (!is_counted)
        refuse_uncounted(session, run);
    session->holds_tag = is_counted;
    return is_counted;
}

void run_note_sent(PostgresSession *session, Run *run, char type, const char *text)
{
    const Effects *effects = &run->effects;
    Pending *pending = expect(session, type);
    if (run->counts)
        pending->sent_us = run->sent_us =
            record_sent(session->connection->guard, run->counts, effects->needs);
    pending->counts = run->counts;
    pending->step = effects->step;
    memcpy(pending->name, effects->name, sizeof pending->name);
    session->has_run = session->has_executed = true;
    session->has_changed_schema |= effects->changes_schema;
    session->era += effects->changes_schema ||
                    (session->has_changed_schema &&
                     (effects->step == STEP_END || effects->step == STEP_ROLLBACK_TO));
    if (effects->step == STEP_PREPARE)
        rename_unless_failed(
            pending, session->statements, effects->name,
            json_pack("[o s b I]", json_string_nocheck(text), "", true, (json_int_t)session->era));
    else if (effects->step == STEP_DECLARE) /* Execute then only fetches */
        rename_unless_failed(
            pending, session->portals, effects->name,
            json_pack("[n o]",
                      json_stringn_nocheck((const char *)&(Run){.operation = OPERATION_READ},
                                           sizeof(Run))));
    else if (effects->step == STEP_DEALLOCATE)
        rename_unless_failed(pending, session->statements, effects->name, NULL);
}

/* The server would pass over a Sync or a Flush here too. */
static bool pass_rows_in(PostgresSession *session)
{
    Packet packet;
    while (session->is_copying_in && await_tool(session, &packet)) {
        if (packet.type && !strchr("dcfHS", packet.type))
            return end_session(session, "08P01", "during COPY FROM STDIN, send only its data");
        if (packet.type == 'd' || packet.type == 'c' || packet.type == 'f')
            put_packet(session->server, packet.type, packet.at, packet.left);
        session->is_copying_in &= packet.type != 'c' && packet.type != 'f';
    }
    return !session->is_over;
}

void run_await(PostgresSession *session, const Run *run)
{
    if (!await_replies(session) || !pass_rows_in(session) || !await_replies(session) ||
        session->has_failed || !run_is_limited(session, run))
        return;
    Guard *guard = session->connection->guard;
    uint64_t limit = guard->plan->max_rows_changed.value;
    uint64_t rows = session->tag_rows;
    if (run->effects.change == CHANGE_MEASURED) {
        bool is_counted;
        if (!ask_changes(session, &rows, &is_counted))
            return;
        if (!is_counted)
            return refuse_uncounted(session, run);
        rows = rows >= run->rows_before ? rows - run->rows_before : rows;
    }
    uint64_t before = atomic_fetch_add(&guard->rows_changed, rows);
    if (before + rows <= limit || !rows) {
        session->uncommitted_rows += rows;
        return;
    }
    guard->rows_changed -= rows;
    Arena *arena = &session->scratch;
    refuse_for_limit(
        session, run,
        arena_format(arena,
                     "Reach has rolled this back: it would change %" PRIu64 " row%s, and this tool "
                     "may change %" PRIu64 " in a call, of which %" PRIu64
                     " are left; narrow its WHERE",
                     rows, rows == 1 ? "" : "s", limit, before < limit ? limit - before : 0),
        arena_format(arena,
                     "it would have changed %" PRIu64
                     " rows in all, and was rolled back; if that is "
                     "meant, raise max_rows_changed",
                     before + rows));
}

void run_release(PostgresSession *session, const Run *run)
{
    if (session->tag.size && run->counts && !session->is_over)
        record_outcome(session->connection->guard, run->counts, run->sent_us,
                       session->has_failed ? "rolled_back" : NULL,
                       session->has_failed ? 0 : session->tag_rows);
    if (session->tag.size && !session->has_failed && !session->is_over)
        put_packet(session->tool, 'C', session->tag.data, session->tag.size);
    buffer_cut(&session->tag, 0);
    session->holds_tag = false;
}
