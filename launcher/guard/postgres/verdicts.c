#include "guard/postgres/verdicts.h"

#include "guard/postgres/asking.h"
#include "guard/sql/statements.h"

enum {
    CATALOGUE_LIFE_US = 1000000, /* for changes of the schema that others make */
    MOST_ROUNDS = 128,           /* two for each view that lies within another */
};

void verdicts_forget(PostgresSession *session)
{
    forms_free(&session->forms);
    catalogue_free(&session->catalogue);
}

/* The server reports its settings when it is ready again, so one that has run since may have
 * changed them. */
bool find_lexing(PostgresSession *session, Lexing *lexing)
{
    const char *client = session->client_encoding;
    const char *server = session->server_encoding;
    bool has_path_changed = false;
    if (session->has_executed && !ask_catalogue(session, &has_path_changed))
        return false;
    if (has_path_changed)
        forms_free(&session->forms);
    Strings unconverted = NAMES("UTF8", "UNICODE", "SQL_ASCII");
    *lexing = (Lexing){
        session->has_standard_strings,
        strings_contain(unconverted, client) && strings_contain(unconverted, server),
        strings_contain(NAMES("SJIS", "SHIFT_JIS_2004", "BIG5", "GBK", "UHC", "JOHAB", "GB18030"),
                        client)};
    return true;
}

static Form *objected(PostgresSession *session, Objection objection)
{
    Form *form = arena_alloc(&session->scratch, sizeof *form);
    form->objection = objection;
    return form;
}

static Strings user_types(Arena *arena, Bytes types)
{
    Strings names = {0};
    for (size_t at = 2; at + 4 <= types.size; at += 4)
        if (wire_number(types.data + at, 4) >= FIRST_USER_OID)
            list_add(arena, &names, arena_format(arena, "#%u", wire_number(types.data + at, 4)));
    return names;
}

static bool refresh(PostgresSession *session, bool *is_fresh)
{
    bool has_path_changed = false;
    bool was_empty = !json_object_size(session->catalogue.known);
    if (!ask_catalogue(session, &has_path_changed))
        return false;
    if (has_path_changed)
        forms_free(&session->forms);
    *is_fresh |= was_empty || has_path_changed;
    return true;
}

/* Nothing is refused on an old answer: the table may have been made a moment ago. */
static bool judge_with_server(PostgresSession *session, SqlStatement statement,
                              Judgement *judgement)
{
    bool is_fresh = !json_object_size(session->catalogue.known);
    bool has_asked = false;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        *judgement = sql_judge(&session->scratch, &session->terms, statement);
        if (catalogue_lacks(&session->catalogue) || (judgement->depends_on_path && !has_asked)) {
            if (!(has_asked = refresh(session, &is_fresh)))
                return false;
        } else if (judgement->objection.sqlstate && !is_fresh && session->status != 'E') {
            verdicts_forget(session);
            is_fresh = true;
        } else {
            return true;
        }
    }
    judgement->objection =
        (Objection){"54001", "its views lie too deeply within each other for Reach to check"};
    return true;
}

static Form *form_of(PostgresSession *session, const Tokens *tokens, const Judgement *judgement)
{
    Arena *arena = &session->scratch;
    Form *form = objected(session, judgement->objection);
    form->replacement = judgement->asks_to_write ? tokens_as_read_only(arena, tokens) : NULL;
    form->effects = judgement->effects;
    form->depends_on_types = judgement->question && strchr(judgement->question, '$');
    form->prepared_in = judgement->prepared_in;
    form->is_query = judgement->is_query;
    form->depends_on_path = judgement->depends_on_path;
    form->operation = judgement->operation;
    form->objection.statement = form->shown = tokens_without_values(arena, tokens);
    for_each(object, judgement->objects)
        list_add(arena, &form->targets, arena_format(arena, "%s/%s", session->target, *object));
    if (!form->targets.count)
        list_add(arena, &form->targets, session->target);
    return form;
}

static Form *judge_one(PostgresSession *session, FormKey key, const Tokens *tokens,
                       const SqlNode *root)
{
    SqlStatement statement = {tokens, root, user_types(&session->scratch, key.types),
                              key.is_prepared};
    Judgement judgement;
    const Suspect *called = NULL;
    if (!judge_with_server(session, statement, &judgement) ||
        (judgement.question && !judgement.objection.sqlstate &&
         !ask_about_suspects(session, &judgement, key.types, &called)))
        return NULL;
    if (called)
        judgement.objection = called->objection;
    Form *form = form_of(session, tokens, &judgement);
    if (!root)
        form->shown = NULL;
    bool is_exact = judgement.depends_on_values || !judgement.is_query;
    return form->objection.sqlstate || judgement.depends_on_session ||
                   forms_find(session->forms, key)
               ? form
               : forms_keep(&session->forms, key, is_exact ? NULL : tokens, form);
}

static Form *judge_text(PostgresSession *session, FormKey key, Lexing lexing)
{
    Arena *arena = &session->scratch;
    SyntaxError error;
    Tokens tokens;
    TokensOutcome outcome = tokens_read(arena, key.text, &tokens, &error);
    const char *difference =
        outcome == TOKENS_READ ? tokens_differ_on_server(&tokens, lexing) : NULL;
    if (difference || outcome == TOKENS_TOO_MANY)
        return objected(session,
                        (Objection){difference ? "0A000" : "54001", difference ?: error.message});
    const PgQuery__ParseResult *tree =
        outcome == TOKENS_READ ? tokens_parse(arena, &tokens, &error) : NULL;
    if (!tree && session->server_version > tree_grammar_version())
        error.message = arena_format(arena,
                                     "%s; Reach reads the grammar of PostgreSQL %d, so write it "
                                     "without what later versions have added",
                                     error.message, tree_grammar_version());
    if (!tree)
        return objected(session, (Objection){"42601", error.message, .position = error.position});
    if (tree->n_stmts <= 1)
        return judge_one(session, key, &tokens, tree->n_stmts ? tree->stmts[0]->stmt : NULL);
    Form *form = objected(session, (Objection){0});
    for (size_t i = 0; i < tree->n_stmts; i++) {
        size_t start = (size_t)tree->stmts[i]->stmt_location;
        list_add(arena, &form->pieces,
                 (Stretch){start, (size_t)tree->stmts[i]->stmt_len ?: strlen(key.text + start)});
    }
    return form;
}

/* The search path is asked for in the statement's own transaction, since a pooler may give the next
 * one another connection. A change of the schema may have to run outside any. */
static Form *confirmed(PostgresSession *session, Form *form, FormKey key, Lexing lexing)
{
    bool has_path_changed = false;
    session->has_run |= !form->effects.changes_schema;
    if (!ask_catalogue(session, &has_path_changed))
        return NULL;
    if (!has_path_changed)
        return form;
    forms_free(&session->forms);
    return judge_text(session, key, lexing);
}

/* The server may keep what it read then: the types of the parameters, and a table that a new one
 * hides. */
static Form *from_earlier_era(PostgresSession *session, Form *form)
{
    if (form->depends_on_types)
        return objected(session,
                        (Objection){"0A000", "the schema or the search path has changed since this "
                                             "statement was prepared; prepare it again"});
    if (!form->depends_on_path || form->effects.changes_schema || !session->terms.row_limit_line)
        return form;
    Form *measured = objected(session, form->objection);
    *measured = *form;
    measured->effects.change = CHANGE_MEASURED;
    return measured;
}

Form *admit_statement(PostgresSession *session, FormKey key)
{
    uint64_t now = monotonic_us();
    uint64_t schema_changes = session->connection->guard->schema_changes;
    if (session->has_changed_schema || schema_changes != session->schema_changes ||
        now - session->asked_us > CATALOGUE_LIFE_US) {
        session->schema_changes = schema_changes;
        verdicts_forget(session);
        session->asked_us = now;
        session->has_changed_schema &= session->status != 'I' || session->has_run;
    }
    Lexing lexing = {true, true};
    if (!text_is_plain(key.text) && !find_lexing(session, &lexing))
        return NULL;
    Form *form =
        lexing.has_standard_strings && lexing.is_utf8 ? forms_find(session->forms, key) : NULL;
    bool is_unsure = form || (session->status == 'I' && !session->has_run);
    form = form ?: judge_text(session, key, lexing);
    if (form && form->depends_on_path && !form->objection.sqlstate && is_unsure)
        form = confirmed(session, form, key, lexing);
    uint64_t era = form && !form->objection.sqlstate ? form->prepared_in ?: key.prepared_in : 0;
    if (era && era != session->era)
        form = from_earlier_era(session, form);
    if (form && form->objection.sqlstate)
        refuse_message(session, &form->objection);
    return form && !form->objection.sqlstate ? form : NULL;
}
