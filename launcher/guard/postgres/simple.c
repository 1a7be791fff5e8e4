/* What a name means depends on the statements before it, so several go to the server one by one.
 * The guard begins and ends the transaction that the server would have put around them. */
#include "guard/postgres/simple.h"

#include "guard/postgres/asking.h"
#include "guard/postgres/replies.h"
#include "guard/postgres/running.h"
#include "guard/postgres/transaction.h"
#include "guard/postgres/verdicts.h"

static void unwrap(PostgresSession *session)
{
    if (session->is_open && !session->is_over) /* a question has begun what no statement ended */
        synchronize(session);
    bool has_failed = session->has_failed;
    if (!session->is_wrapped || session->is_over)
        return;
    session->is_wrapped = session->has_failed = false;
    if (has_failed)
        release_rows(session, true);
    ask_to_run(session, has_failed ? "ROLLBACK" : "COMMIT");
    session->has_failed |= has_failed;
}

static void run_statement(PostgresSession *session, Form *form, const char *text, bool is_last)
{
    Guard *guard = session->connection->guard;
    Run run = run_of(session, form);
    bool is_boundary = run.effects.step == STEP_BEGIN || run.effects.step == STEP_END;
    if (session->status == 'I' && !is_boundary && (!is_last || run_is_limited(session, &run)) &&
        !(session->is_wrapped = ask_to_run(session, "BEGIN")))
        return;
    if (!run_prepare(session, &run))
        return;
    session->holds_tag |= session->is_wrapped && is_last && !is_boundary; /* its commit may fail */
    const char *sent = form->replacement ?: text;
    if (run.counts && record_wants_values(guard))
        record_values(guard, sent);
    put_packet(session->server, 'Q', sent, strlen(sent) + 1);
    run_note_sent(session, &run, 'Q', text);
    run_await(session, &run);
    session->is_wrapped &= session->status != 'I' && !(is_boundary && !session->has_failed);
    if (is_last)
        unwrap(session);
    run_release(session, &run);
}

/* A COPY among them reads on, over the message that the text is in. */
static void run_pieces(PostgresSession *session, const char *given, Stretches found)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *text = arena_copy(&arena, given);
    const Stretch *pieces = memcpy(arena_alloc(&arena, found.count * sizeof *pieces), found.items,
                                   found.count * sizeof *pieces);
    size_t counted = 0;
    for (size_t i = 0; i < found.count && !session->has_failed && !session->is_over; i++) {
        arena_free(&session->scratch);
        for (; counted < pieces[i].start; counted++)
            session->position_offset += (text[counted] & 0xc0) != 0x80;
        const char *piece = arena_slice(&session->scratch, text + pieces[i].start, pieces[i].size);
        Form *form = admit_statement(session, (FormKey){piece});
        if (form && form->pieces.count)
            end_session(session, "42601",
                        "Reach cannot tell where these statements end; send them one by one");
        else if (form)
            run_statement(session, form, piece, i + 1 == found.count);
    }
    session->position_offset = 0;
}

void run_query(PostgresSession *session, const char *text)
{
    Form *form = admit_statement(session, (FormKey){text});
    if (form && form->pieces.count)
        run_pieces(session, text, form->pieces);
    else if (form)
        run_statement(session, form, text, true);
    unwrap(session);
}
