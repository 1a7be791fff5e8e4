#include "guard/postgres/asking.h"

#include <ctype.h>

#include "guard/postgres/replies.h"

#define OWN_NAME "reach_guard_asks" /* of its statement and its portal */
#define PREPARED_NAME "reach_guard_prepares"

/* clang-format off */
#define SHOW_TREES "SELECT " SET("reach.messages", GET("client_min_messages")) ", " \
    SET("client_min_messages", "'log'") ", " SET("debug_pretty_print", "'off'") ", " \
    SET("debug_print_parse", "'on'")
#define HIDE_TREES "SELECT " SET("debug_print_parse", "'off'") ", " \
    SET("client_min_messages", GET("reach.messages"))
/* clang-format on */

static const Bytes NO_TYPES = {"\0", 2};

static bool begin_asking(PostgresSession *session)
{
    if (!await_replies(session) || session->has_failed)
        return false;
    session->is_asking = true;
    json_array_clear(session->answers);
    return true;
}

static void put_close(PostgresSession *session, const char *what)
{
    put_packet(session->server, 'C', what, strlen(what) + 1);
    expect(session, 'C');
}

/* An earlier one is still there if it has failed halfway. */
static Pending *put_parse(PostgresSession *session, const char *statement, Bytes types)
{
    Channel *server = session->server;
    put_close(session, "S" OWN_NAME);
    size_t begun = put_begin(server, 'P');
    put_text(server, OWN_NAME);
    put_text(server, statement);
    channel_put(server, types.data, types.size);
    put_end(server, begun);
    return expect(session, 'P');
}

/* The parameter, which may be NULL, and the result are bytes, which no encoding converts. */
static Pending *put_statement(PostgresSession *session, const char *statement,
                              const char *parameter)
{
    Channel *server = session->server;
    put_parse(session, statement, NO_TYPES);
    put_close(session, "P" OWN_NAME);
    size_t begun = put_begin(server, 'B');
    put_text(server, OWN_NAME);
    put_text(server, OWN_NAME);
    put_number(server, 1 << 16 | 1, 4); /* one format for all: binary */
    put_number(server, parameter != NULL, 2);
    if (parameter) {
        put_number(server, (uint32_t)strlen(parameter), 4);
        channel_put(server, parameter, strlen(parameter));
    }
    put_number(server, 1 << 16 | 1, 4);
    put_end(server, begun);
    expect(session, 'B');
    put_packet(server, 'E', OWN_NAME "\0\0\0\0", sizeof OWN_NAME + 4);
    return expect(session, 'E');
}

/* A Sync would commit what the tool has begun. Without one, its next statement could not be one
 * that has to run outside a transaction. */
static bool await_answers(PostgresSession *session)
{
    put_close(session, "P" OWN_NAME);
    put_close(session, "S" OWN_NAME);
    if (!session->has_run) {
        put_packet(session->server, 'S', "", 0);
        expect(session, 'S');
    }
    bool goes_on = await_replies(session);
    session->is_asking = false;
    return goes_on;
}

/* Its failure, such as a timeout or an aborted transaction, is the answer to the tool. */
static bool finish_asking(PostgresSession *session)
{
    bool goes_on = await_answers(session);
    if (session->failure.size && !session->is_over)
        pass_error(session, (Packet){'E', session->failure.data, session->failure.size});
    buffer_free(&session->failure);
    return goes_on && !session->has_failed;
}

bool ask_to_run(PostgresSession *session, const char *statement)
{
    if (!begin_asking(session))
        return false;
    put_statement(session, statement, NULL);
    return finish_asking(session);
}

static bool is_bewildered(PostgresSession *session)
{
    return end_session(session, "08P01",
                       "Reach's guard cannot read this server's catalogue; it needs PostgreSQL 12 "
                       "or later");
}

static bool take_state(PostgresSession *session, const json_t *state, bool *has_path_changed)
{
    json_t *path = json_object_get(state, "path");
    if (!path)
        return is_bewildered(session);
    if (session->terms.level == LEVEL_READ &&
        !equal(json_text_at(state, "transaction_read_only"), "on"))
        return end_session(session, SQLSTATE_REFUSED,
                           "this tool may only query, and its transaction is not read-only; have "
                           "the pooler pass default_transaction_read_only on, or connect directly");
    session->has_standard_strings = equal(json_text_at(state, "standard_conforming_strings"), "on");
    snprintf(session->client_encoding, NAME_SIZE, "%s", json_text_at(state, "client_encoding"));
    *has_path_changed = session->path && !json_equal(path, session->path);
    session->era += *has_path_changed;
    json_decref(session->path);
    session->path = json_incref(path);
    return true;
}

bool ask_catalogue(PostgresSession *session, bool *has_path_changed)
{
    Catalogue *catalogue = &session->catalogue;
    SCOPED(catalogue_free) Catalogue asked = *catalogue;
    *catalogue = (Catalogue){json_incref(asked.known) ?: json_object()};
    if (!begin_asking(session))
        return false;
    size_t expected = 1;
    put_statement(session, SESSION_QUERY, NULL);
    if (catalogue_lacks(&asked))
        put_statement(session, CATALOGUE_BEGIN, NULL);
    for (Ask kind = 0; kind < ASK_KINDS; kind++) {
        SCOPED_MEMORY char *names = asked.wanted[kind] ? json_line(asked.wanted[kind]) : NULL;
        if (names)
            put_statement(session, catalogue_query(&session->scratch, kind, session->has_own_path),
                          names);
        expected += names != NULL;
    }
    if (catalogue_lacks(&asked))
        put_statement(session, CATALOGUE_END, NULL);
    if (!finish_asking(session) ||
        !take_state(session, json_array_get(session->answers, 0), has_path_changed))
        return false;
    if (*has_path_changed)
        json_object_clear(catalogue->known);
    for (size_t i = 1; i < expected; i++)
        if (json_object_update(catalogue->known, json_array_get(session->answers, i)) < 0)
            return is_bewildered(session);
    return true;
}

bool ask_changes(PostgresSession *session, uint64_t *rows, bool *is_counted)
{
    if (!begin_asking(session))
        return false;
    put_statement(session, CATALOGUE_BEGIN, NULL);
    put_statement(session, CHANGES_QUERY, NULL);
    put_statement(session, CATALOGUE_END, NULL);
    if (!finish_asking(session))
        return false;
    const json_t *count = json_object_get(json_array_get(session->answers, 0), "rows");
    *rows = (uint64_t)json_integer_value(count);
    *is_counted = json_is_integer(count);
    return true;
}

/* The tree's form differs between versions, so any number in it counts, but for places in the text.
 * No line of it is broken inside a number. */
static bool tree_has_number(const char *tree, uint32_t wanted)
{
    const char *label = "";
    for (const char *at = tree; *(at += strspn(at, " \n(){}")); at += strcspn(at, " \n(){}")) {
        if (*at == ':')
            label = at;
        if (isdigit((unsigned char)*at) && strtoull(at, NULL, 10) == wanted &&
            !starts_with(label, ":location") && !starts_with(label, ":stmt_"))
            return true;
    }
    return false;
}

bool ask_about_suspects(PostgresSession *session, const Judgement *judgement, Bytes types,
                        const Suspect **called)
{
    if (!begin_asking(session))
        return false;
    buffer_free(&session->tree);
    put_statement(session, SHOW_TREES, NULL);
    if (judgement->is_question_prepared) {
        put_close(session, "S" PREPARED_NAME);
        put_statement(
            session,
            arena_format(&session->scratch, "PREPARE " PREPARED_NAME " %s", judgement->question),
            NULL)
            ->is_question = true;
        put_close(session, "S" PREPARED_NAME);
    } else {
        put_parse(session, judgement->question, types.size ? types : NO_TYPES)->is_question = true;
    }
    put_statement(session, HIDE_TREES, NULL);
    if (!finish_asking(session))
        return false;
    *called = NULL;
    for_each(suspect, judgement->suspects)
        if (!*called && (!session->tree.size || tree_has_number(session->tree.data, suspect->mark)))
            *called = suspect;
    buffer_free(&session->tree);
    return true;
}

/* An error of the server's own is the one sure way to abort its transaction. */
void refuse_message(PostgresSession *session, const Objection *objection)
{
    if (objection->hint)
        record_refusal(
            session->connection,
            (Refusal){objection->operation,
                      arena_format(&session->scratch, "%s/%s", session->target, objection->object),
                      objection->message, objection->hint, objection->line, objection->statement});
    if (!await_replies(session) || session->has_failed)
        return;
    if (session->status == 'T' || session->has_run) {
        session->is_asking = true;
        put_parse(session, "REFUSED BY REACH", NO_TYPES);
        bool goes_on = await_answers(session);
        buffer_free(&session->failure);
        if (!goes_on)
            return;
    }
    session->has_failed = true;
    int position = objection->position ? objection->position + session->position_offset : 0;
    put_error(session->tool,
              (WireError){"ERROR", objection->sqlstate, objection->message, position});
}
