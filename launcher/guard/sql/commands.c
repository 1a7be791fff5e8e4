#include "guard/sql/commands.h"

#include "audit/journal/request_counts.h"
#include "guard/sql/columns.h"
#include "guard/sql/queries.h"
#include "guard/sql/relations.h"
#include "guard/sql/settings.h"

enum {
    ACCESS_SHARE_LOCK = 1
};

void judge_main_query(Judge *judge, const SqlNode *query)
{
    if (!is_query(query)) {
        walk_node(judge, query);
        return;
    }
    judge->query = query;
    judge->is_in_query = judge->evaluates = true;
    use_query(judge, query);
    judge->is_in_query = false;
}

void require_no_limits(Judge *judge, const char *what, Level level, bool heeds_lists)
{
    const SqlTerms *terms = judge->terms;
    int list_line = heeds_lists ? table_rules_line(&terms->rules) : 0;
    note_object(judge, OPERATION_WRITE, NULL);
    judge->judgement->effects.needs |= heeds_lists ? NEEDS_NO_LISTS : 0;
    if (!require_level(judge, level, what, arena_format(judge->arena, "run %s", what)) ||
        (!list_line && !terms->row_limit_line && (terms->catalogue || !heeds_lists)))
        return;
    const char *rule = terms->row_limit_line ? "max_rows_changed" : "the lists of tables";
    object_to(judge, &(Objection){
                         SQLSTATE_REFUSED,
                         arena_format(judge->arena,
                                      "Reach cannot hold %s to %s; use statements that name their "
                                      "tables, such as SELECT, INSERT, UPDATE and DELETE",
                                      what, rule),
                         arena_format(
                             judge->arena,
                             "Reach cannot hold this to %s; give it to a tool without them", rule),
                         OPERATION_WRITE, what, terms->row_limit_line ?: list_line});
}

static void take_step(Judge *judge, Step step, const char *name)
{
    Effects *effects = &judge->judgement->effects;
    effects->step = step;
    snprintf(effects->name, sizeof effects->name, "%s", name);
}

/* Some drivers begin every transaction as READ WRITE, so that is not refused but made READ ONLY. */
void judge_transaction(Judge *judge, const void *node)
{
    const PgQuery__TransactionStmt *statement = node;
    switch (statement->kind) {
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_BEGIN:
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_START:
        take_step(judge, STEP_BEGIN, "");
        judge->judgement->asks_to_write = judge->terms->level == LEVEL_READ &&
                                          modes_ask_to_write(judge, NODES(statement, options));
        break;
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_COMMIT:
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_ROLLBACK:
        take_step(judge, STEP_END, "");
        break;
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_SAVEPOINT:
        take_step(judge, STEP_SAVEPOINT, statement->savepoint_name);
        break;
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_RELEASE:
        take_step(judge, STEP_RELEASE, statement->savepoint_name);
        break;
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_ROLLBACK_TO:
        take_step(judge, STEP_ROLLBACK_TO, statement->savepoint_name);
        break;
    default: /* it outlasts the session, and may be another's */
        take_step(judge, STEP_END, "");
        require_no_limits(judge, "two-phase commit", LEVEL_ADMIN, true);
    }
    if (!judge->terms->catalogue)
        require_level(judge, LEVEL_WRITE, "BEGIN", "begin or end a transaction");
}

void judge_explain(Judge *judge, const void *node)
{
    const PgQuery__ExplainStmt *explain = node;
    bool runs = !judge->terms->catalogue; /* it means other things elsewhere */
    for_each(option, NODES(explain, options))
        runs |= equal((*option)->def_elem->defname, "analyze");
    judge->is_only_planned = judge->is_only_explained = !runs;
    judge_main_query(judge, explain->query);
}

void judge_copy(Judge *judge, const void *node)
{
    const PgQuery__CopyStmt *copy = node;
    Operation operation = copy->is_from ? OPERATION_WRITE : OPERATION_READ;
    if (*copy->filename || copy->is_program)
        refuse_outright(judge, OPERATION_WRITE,
                        copy->is_program ? "COPY PROGRAM" : "COPY with a file",
                        "the server's own files and programs are closed; copy TO STDOUT or FROM "
                        "STDIN, as psql's \\copy does");
    if (!copy->relation) {
        judge_main_query(judge, copy->query);
        return;
    }
    RelationName table = relation_named(copy->relation);
    table.is_only = !copy->is_from;
    Columns columns = use_relation(judge, table, copy->is_from ? USE_ROWS : USE_READ);
    if (!copy->n_attlist)
        use_columns(judge, columns, operation);
    for_each(name, NODES(copy, attlist))
        use_named_column(judge, columns, node_name(*name), operation);
    Scope scope = {.items = {&(Item){copy->relation->relname, columns}, 1}};
    judge->scope = &scope;
    walk_node(judge, copy->where_clause);
    judge->scope = NULL;
    Effects *effects = &judge->judgement->effects;
    effects->copies_in = copy->is_from;
    if (copy->is_from && !effects->change && !relation_has_own_rows(judge, table))
        effects->change = CHANGE_COUNTED;
}

/* Its functions run as it is fetched from, where nothing is counted. */
void judge_declare(Judge *judge, const void *node)
{
    const PgQuery__DeclareCursorStmt *cursor = node;
    judge_main_query(judge, cursor->query);
    if (node_content(judge->root) == node)
        take_step(judge, STEP_DECLARE, cursor->portalname);
    if (judge->judgement->effects.change)
        require_no_limits(judge, "a cursor that changes rows", LEVEL_WRITE, false);
}

void judge_fetch(Judge *judge, const void *node)
{
    take_step(judge, STEP_FETCH, ((const PgQuery__FetchStmt *)node)->portalname);
}

void run_prepared(Judge *judge, const PgQuery__PrepareStmt *prepare)
{
    walk_nodes(judge, NODES(prepare, argtypes));
    judge->is_prepared = true;
    judge_main_query(judge, prepare->query);
}

void judge_prepare(Judge *judge, const void *node)
{
    const PgQuery__PrepareStmt *prepare = node;
    judge->is_only_planned = true;
    run_prepared(judge, prepare);
    take_step(judge, STEP_PREPARE, prepare->name);
}

/* The server reads the statement anew if the search path or the schema has changed. */
void judge_execute(Judge *judge, const void *node)
{
    const PgQuery__ExecuteStmt *execute = node;
    const char *text = judge->terms->prepared(judge->terms->session, execute->name,
                                              &judge->judgement->prepared_in);
    Tokens tokens;
    SyntaxError error;
    const PgQuery__ParseResult *tree =
        text && tokens_read(judge->arena, text, &tokens, &error) == TOKENS_READ
            ? tokens_parse(judge->arena, &tokens, &error)
            : NULL;
    judge->judgement->depends_on_session = true;
    bool is_only_planned = judge->is_only_planned;
    judge->is_only_planned = false; /* even EXPLAIN works out its parameters */
    walk_nodes(judge, NODES(execute, params));
    judge->is_only_planned = is_only_planned;
    if (!tree || tree->n_stmts != 1 || !AS(tree->stmts[0]->stmt, prepare_stmt, PREPARE_STMT)) {
        note_mistake(judge, "26000", -1, "prepared statement \"%s\" does not exist", execute->name);
        return;
    }
    const PgQuery__PrepareStmt *prepare = tree->stmts[0]->stmt->prepare_stmt;
    if (node_content(judge->root) == node)
        judge->root = prepare->query;
    judge->text = text;
    run_prepared(judge, prepare);
}

void judge_deallocate(Judge *judge, const void *node)
{
    const char *name = ((const PgQuery__DeallocateStmt *)node)->name;
    if (*name)
        take_step(judge, STEP_DEALLOCATE, name);
}

void judge_discard(Judge *judge, const void *node)
{
    (void)node;
    judge->judgement->effects.changes_schema = true;
}

void judge_lock(Judge *judge, const void *node)
{
    const PgQuery__LockStmt *lock = node;
    for_each(table, NODES(lock, relations))
        use_relation(judge, relation_named((*table)->range_var),
                     lock->mode == ACCESS_SHARE_LOCK ? USE_READ : USE_ROWS);
}

void judge_truncate(Judge *judge, const void *node)
{
    const PgQuery__TruncateStmt *truncate = node;
    bool cascades = truncate->behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE;
    for_each(table, NODES(truncate, relations)) {
        RelationName name = relation_named((*table)->range_var);
        use_relation(judge, name, USE_ROWS);
        if (!relation_has_own_rows(judge, name))
            require_no_limits(judge, cascades ? "TRUNCATE CASCADE" : "TRUNCATE", LEVEL_WRITE,
                              cascades);
    }
}

void judge_vacuum(Judge *judge, const void *node)
{
    const PgQuery__VacuumStmt *vacuum = node;
    judge->judgement->effects.changes_schema = true; /* and so may run outside a transaction */
    for_each(table, NODES(vacuum, rels))
        use_relation(judge, relation_named((*table)->vacuum_relation->relation), USE_ROWS);
    if (!vacuum->n_rels &&
        (table_rules_line(&judge->terms->rules) || !judge->terms->row_limit_line))
        require_no_limits(judge, "VACUUM or ANALYZE of every table", LEVEL_WRITE, true);
    else if (!vacuum->n_rels)
        require_level(judge, LEVEL_WRITE, "VACUUM", "run VACUUM or ANALYZE");
}

void judge_refresh(Judge *judge, const void *node)
{
    use_relation(judge, relation_named(((const PgQuery__RefreshMatViewStmt *)node)->relation),
                 USE_ROWS);
    require_no_limits(judge, "REFRESH MATERIALIZED VIEW", LEVEL_WRITE, false);
}

void judge_procedure(Judge *judge, const void *node)
{
    judge->judgement->effects.may_commit = true;
    judge->walk(judge, &((const PgQuery__CallStmt *)node)->funccall->base);
}
