#include "guard/postgres/postgres.h"

#include "guard/postgres/asking.h"
#include "guard/postgres/extended.h"
#include "guard/postgres/login.h"
#include "guard/postgres/replies.h"
#include "guard/postgres/simple.h"
#include "guard/postgres/startup.h"
#include "guard/postgres/verdicts.h"

bool postgres_begins_with(Bytes start)
{
    uint32_t length = start.size < 8 ? 0 : wire_number(start.data, 4);
    uint32_t code = length == start.size && length ? wire_number(start.data + 4, 4) : 0;
    return code >> 16 == 3 || (code >= CANCEL_REQUEST && code <= GSS_REQUEST);
}

/* A driver may name its session anew, and the Reach ID has to stay in that. */
static void report_ready(PostgresSession *session)
{
    session->has_failed = false;
    if (session->status != 'E' &&
        !strstr(session->application, session->connection->guard->plan->id) && !session->is_over)
        ask_to_run(session, arena_format(&session->scratch, "SET application_name = '%s'",
                                         application_name(session, session->application)));
    session->has_failed = false;
    if (session->status == 'I')
        json_object_clear(session->portals);
    if (!session->is_over)
        put_packet(session->tool, 'Z', &session->status, 1);
}

static void refuse_function_call(PostgresSession *session)
{
    refuse_message(session, &(Objection){SQLSTATE_REFUSED,
                                         "permission denied for a fast-path call, which large "
                                         "objects use too: this tool may send SQL",
                                         "no grant can allow this: call the function in SQL, and "
                                         "add it to allow_functions",
                                         OPERATION_WRITE, "fast-path call"});
}

/* Amid the extended protocol, the server passes over one after an error. Else what went before is
 * ended first, so that the state of the transaction is known. */
static void take_whole_request(PostgresSession *session, Packet packet)
{
    if ((session->is_open && !await_replies(session)) || session->has_failed)
        return;
    if (session->is_open)
        synchronize(session);
    const char *text = packet.type == 'Q' ? packet_text(&packet) : NULL;
    if (text && !packet_is_done(&packet))
        end_session(session, "08P01", "the message is malformed");
    else if (!text)
        refuse_function_call(session);
    else if (!session->has_failed && !session->is_over)
        run_query(session, text);
    report_ready(session);
}

static void take_message(PostgresSession *session, Packet packet)
{
    if (strchr("PBDEC", packet.type)) {
        take_extended(session, packet);
    } else if (packet.type == 'Q' || packet.type == 'F') {
        take_whole_request(session, packet);
    } else if (packet.type == 'S') {
        synchronize(session);
        report_ready(session);
    } else if (packet.type == 'H' || packet.type == 'X') {
        put_packet(session->server, packet.type, "", 0);
        session->is_over = packet.type == 'X';
    } else if (!strchr("dcf", packet.type)) { /* which are left over from a COPY that has failed */
        end_session(session, "08P01", "this is no message of PostgreSQL's protocol");
    }
}

static void session_free(PostgresSession *session)
{
    replies_free(session);
    verdicts_forget(session);
    json_decref(session->answers);
    json_decref(session->statements);
    json_decref(session->portals);
    json_decref(session->savepoints);
    json_decref(session->path);
    buffer_free(&session->tree);
    buffer_free(&session->failure);
    buffer_free(&session->tag);
    arena_free(&session->scratch);
}

void postgres_serve(Connection *connection)
{
    const Plan *plan = connection->guard->plan;
    SCOPED(session_free)
    PostgresSession session = {connection,
                               &connection->tool,
                               &connection->server,
                               .era = 1,
                               .answers = json_array(),
                               .statements = json_object(),
                               .portals = json_object(),
                               .savepoints = json_array()};
    session.terms =
        (SqlTerms){.level = plan->request_level,
                   .has_side_effect = plan->declared.has_side_effect,
                   .row_limit_line = plan->max_rows_changed.value ? plan->max_rows_changed.line : 0,
                   .is_learning = plan->opens_network,
                   .catalogue = &session.catalogue,
                   .prepared = prepared_by_sql,
                   .session = &session};
    if (!log_in(&session))
        return;
    expect(&session, 'S');
    await_replies(&session);
    report_ready(&session);
    for (Packet packet; !session.is_over && await_tool(&session, &packet);
         arena_free(&session.scratch))
        take_message(&session, packet);
}
