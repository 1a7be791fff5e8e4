/* The table of all that the guard knows of PostgreSQL's grammar. Any other node refuses its
 * statement. */
#include "guard/sql/statements.h"

#include <ctype.h>

#include "guard/sql/columns.h"
#include "guard/sql/commands.h"
#include "guard/sql/excerpt.h"
#include "guard/sql/expressions.h"
#include "guard/sql/functions.h"
#include "guard/sql/queries.h"
#include "guard/sql/schema.h"
#include "guard/sql/settings.h"

enum {
    EXPRESSION = 1 << 0, /* the server evaluates it */
    ON_SERVER = 1 << 1,  /* it is refused where there is no server to follow the session on */
    WRITE = 1 << 2,
    SCHEMA = 1 << 3, /* the level follows from the relations that it names */
    ADMIN = 1 << 4 | SCHEMA,
    OPERATOR = 1 << 6 | EXPRESSION,
    CODE = 1 << 5 | SCHEMA, /* it runs or stores what the guard cannot see into */
};

static void pass(Judge *judge, const void *node)
{
    (void)judge, (void)node;
}

#define KIND(name) &pg_query__##name##__descriptor

/* Without a rule, a node's children are walked. The most frequent come first. */
/* clang-format off */
static const struct {
    const ProtobufCMessageDescriptor *kind;
    NodeRule *rule;
    unsigned traits;
} KINDS[] = {
    {KIND(a__const), pass}, {KIND(string), pass}, {KIND(list)},
    {KIND(column_ref), judge_column, EXPRESSION}, {KIND(a__expr), judge_operator, OPERATOR},
    {KIND(type_cast), judge_cast, EXPRESSION}, {KIND(type_name), judge_type},
    {KIND(func_call), judge_call, EXPRESSION}, {KIND(sub_link), judge_subquery, OPERATOR},
    {KIND(a__indirection), judge_fields, EXPRESSION}, {KIND(sort_by), judge_sort_key},
    {KIND(index_elem), judge_index_key}, {KIND(param_ref)}, {KIND(res_target)}, {KIND(alias)},
    {KIND(integer)}, {KIND(float)}, {KIND(boolean)}, {KIND(bit_string)}, {KIND(a__star)},
    {KIND(bool_expr), NULL, EXPRESSION}, {KIND(null_test), NULL, EXPRESSION},
    {KIND(boolean_test), NULL, EXPRESSION}, {KIND(case_expr), NULL, OPERATOR},
    {KIND(coalesce_expr), NULL, EXPRESSION}, {KIND(min_max_expr), NULL, OPERATOR},
    {KIND(row_expr), NULL, EXPRESSION}, {KIND(a__array_expr), NULL, EXPRESSION},
    {KIND(sqlvalue_function), NULL, EXPRESSION}, {KIND(xml_expr), NULL, EXPRESSION},
    {KIND(xml_serialize), NULL, EXPRESSION}, {KIND(case_when)}, {KIND(a__indices)},
    {KIND(collate_clause)}, {KIND(named_arg_expr)}, {KIND(grouping_func)}, {KIND(grouping_set)},
    {KIND(window_def)}, {KIND(set_to_default)}, {KIND(multi_assign_ref)}, {KIND(current_of_expr)},
    {KIND(infer_clause)}, {KIND(ctecycle_clause)}, {KIND(range_table_func_col)},

    {KIND(explain_stmt), judge_explain},
    {KIND(transaction_stmt), judge_transaction},
    {KIND(variable_show_stmt), judge_show},
    {KIND(call_stmt), judge_procedure},
    {KIND(variable_set_stmt), judge_set, ON_SERVER},
    {KIND(copy_stmt), judge_copy, ON_SERVER},
    {KIND(declare_cursor_stmt), judge_declare, ON_SERVER},
    {KIND(fetch_stmt), judge_fetch, ON_SERVER},
    {KIND(close_portal_stmt), pass, ON_SERVER},
    {KIND(prepare_stmt), judge_prepare, ON_SERVER},
    {KIND(execute_stmt), judge_execute, ON_SERVER},
    {KIND(deallocate_stmt), judge_deallocate, ON_SERVER},
    {KIND(discard_stmt), judge_discard, ON_SERVER},
    {KIND(lock_stmt), judge_lock, ON_SERVER},
    {KIND(constraints_set_stmt), pass, ON_SERVER},
    {KIND(listen_stmt), pass, ON_SERVER},
    {KIND(unlisten_stmt), pass, ON_SERVER},
    {KIND(notify_stmt), pass, WRITE},
    {KIND(truncate_stmt), judge_truncate},
    {KIND(vacuum_stmt), judge_vacuum},
    {KIND(refresh_mat_view_stmt), judge_refresh},

    {KIND(create_stmt), judge_create_table, SCHEMA},
    {KIND(create_table_as_stmt), judge_create_from_query, SCHEMA},
    {KIND(view_stmt), judge_create_view, SCHEMA},
    {KIND(create_seq_stmt), judge_create_sequence, SCHEMA},
    {KIND(index_stmt), judge_create_index, SCHEMA},
    {KIND(alter_table_stmt), judge_alter_table, SCHEMA},
    {KIND(alter_seq_stmt), NULL, SCHEMA},
    {KIND(drop_stmt), judge_drop, SCHEMA},
    {KIND(rename_stmt), judge_rename, SCHEMA},
    {KIND(alter_object_schema_stmt), judge_move, SCHEMA},
    {KIND(reindex_stmt), judge_upkeep, SCHEMA},
    {KIND(cluster_stmt), judge_upkeep, SCHEMA},
    {KIND(create_schema_stmt), judge_create_schema, ADMIN},
    {KIND(composite_type_stmt), judge_create_type, ADMIN},
    {KIND(create_enum_stmt), NULL, ADMIN},
    {KIND(alter_enum_stmt), NULL, ADMIN},
    {KIND(create_domain_stmt), NULL, ADMIN},
    {KIND(create_stats_stmt), NULL, ADMIN},
    {KIND(comment_stmt), judge_comment, ADMIN},
    {KIND(range_var), judge_altered}, {KIND(table_like_clause), judge_like},
    {KIND(alter_table_cmd)}, {KIND(column_def)}, {KIND(constraint), judge_constraint}, {KIND(def_elem)},
    {KIND(role_spec)}, {KIND(stats_elem)}, {KIND(partition_spec)}, {KIND(partition_elem)},
    {KIND(partition_bound_spec)}, {KIND(partition_cmd)}, {KIND(replica_identity_stmt)},

    {KIND(do_stmt), pass, CODE}, {KIND(create_function_stmt), pass, CODE},
    {KIND(alter_function_stmt), pass, CODE}, {KIND(create_trig_stmt), pass, CODE},
    {KIND(rule_stmt), pass, CODE}, {KIND(create_policy_stmt), pass, CODE},
    {KIND(alter_policy_stmt), pass, CODE}, {KIND(define_stmt), pass, CODE},
    {KIND(create_cast_stmt), pass, CODE}, {KIND(create_range_stmt), pass, CODE},
    {KIND(alter_domain_stmt), pass, CODE}, {KIND(create_op_class_stmt), pass, CODE},
    {KIND(create_extension_stmt), pass, CODE}, {KIND(alter_extension_stmt), pass, CODE},
    {KIND(alter_tsconfiguration_stmt), pass, CODE}, {KIND(alter_tsdictionary_stmt), pass, CODE},
    {KIND(grant_stmt), pass, CODE}, {KIND(alter_default_privileges_stmt), pass, CODE},
    {KIND(alter_owner_stmt), pass, CODE},
};
/* clang-format on */

/* The statement's first words, such as ALTER SYSTEM. */
static const char *title_of(const Judge *judge)
{
    char *title = arena_copy(judge->arena, "");
    size_t words = 0;
    for_each(token, judge->tokens->list) {
        const char *start = judge->tokens->text + token->start;
        if (token->kind == PG_QUERY__TOKEN__SQL_COMMENT ||
            token->kind == PG_QUERY__TOKEN__C_COMMENT || token->kind == PG_QUERY__TOKEN__OR ||
            token->kind == PG_QUERY__TOKEN__REPLACE)
            continue;
        if (words++ == 2 || token->kind == PG_QUERY__TOKEN__IDENT ||
            !isalpha((unsigned char)*start) || token->kind == PG_QUERY__TOKEN__SCONST)
            break;
        title = arena_join(judge->arena, title, " ",
                           arena_slice(judge->arena, start, token->end - token->start));
    }
    for (char *at = title; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return title;
}

static void refuse_unknown(Judge *judge)
{
    static const char *const ALLOWED[] = {
        [LEVEL_READ] = "this tool may only query, with statements such as SELECT",
        [LEVEL_WRITE] = "this tool may query and change rows",
        [LEVEL_ADMIN] = "this tool may change rows and the schema, but not the server itself"};
    refuse_outright(judge, OPERATION_WRITE, title_of(judge), ALLOWED[judge->terms->level]);
}

static void heed_traits(Judge *judge, unsigned traits)
{
    if ((traits & EXPRESSION) && !judge->is_in_query)
        judge->evaluates = judge->evaluates_unseen = true;
    judge->compares_unseen |= (traits & OPERATOR) == OPERATOR && !judge->is_in_query;
    if ((traits & ON_SERVER) && !judge->terms->catalogue)
        refuse_unknown(judge);
    if (!(traits & (WRITE | SCHEMA)))
        return;
    const char *title = title_of(judge);
    judge->judgement->effects.changes_schema |= (traits & SCHEMA) != 0;
    if ((traits & CODE) == CODE) {
        require_no_limits(judge, title, LEVEL_ADMIN, true);
    } else if (traits != SCHEMA) {
        note_object(judge, OPERATION_WRITE, NULL);
        require_level(judge, traits == WRITE ? LEVEL_WRITE : LEVEL_ADMIN, title,
                      arena_format(judge->arena, "run %s", title));
    }
}

static void walk(Judge *judge, const ProtobufCMessage *message)
{
    if (message && message->descriptor == KIND(node))
        message = node_content((const SqlNode *)message);
    if (!message || !may_go_deeper(judge))
        return;
    for (size_t i = 0; i < COUNT(KINDS); i++) {
        if (KINDS[i].kind != message->descriptor)
            continue;
        /* A string is read by its type, but a number may be cast. */
        bool is_number =
            message->descriptor == KIND(a__const) &&
            ((const PgQuery__AConst *)message)->val_case != PG_QUERY__A__CONST__VAL_SVAL;
        heed_traits(judge, KINDS[i].traits | (is_number ? EXPRESSION : 0));
        if (!judge->terms->catalogue && (KINDS[i].traits & ON_SERVER))
            return;
        (KINDS[i].rule ?: walk_children)(judge, message);
        return;
    }
    refuse_unknown(judge);
}

static Columns walk_view(Judge *judge, const SqlNode *query)
{
    judge->signs = (Strings){0};
    judge->makes_json = false;
    judge->is_in_query = true;
    Columns columns = walk_query(judge, query);
    use_operators(judge);
    return columns;
}

/* SELECT INTO is no query to the server. */
static void find_question(Judge *judge)
{
    Judgement *judgement = judge->judgement;
    const PgQuery__SelectStmt *select = AS(judge->query, select_stmt, SELECT_STMT);
    while (select && select->larg)
        select = select->larg;
    judgement->is_question_prepared = judge->is_prepared;
    if (!select || !select->into_clause)
        judgement->question = judge->is_prepared ? excerpt_of_prepare(judge->arena, judge->text)
                              : judge->query == judge->root
                                  ? judge->text
                                  : excerpt_of_query(judge->arena, judge->tokens, judge->query);
}

static void settle_suspects(Judge *judge)
{
    Judgement *judgement = judge->judgement;
    const Suspect *unseen = NULL;
    if (!judgement->suspects.items)
        return;
    judgement->depends_on_path = judgement->depends_on_values = true;
    for_each(suspect, judgement->suspects)
        if (!unseen && (suspect->is_operator ? judge->compares_unseen : judge->evaluates_unseen))
            unseen = suspect;
    if (!unseen && judge->query)
        find_question(judge);
    if (!unseen && (!judge->query || judgement->question))
        return;
    Objection doubt = (unseen ?: judgement->suspects.items)->objection;
    doubt.message = arena_format(judge->arena,
                                 "outside a query, Reach cannot tell whether an expression calls a "
                                 "user's function, so give each value as a plain string; %s",
                                 doubt.message);
    object_to(judge, &doubt);
}

/* Drivers and pools send this all the time, and it can call nothing. */
static bool is_ping(const Tokens *tokens)
{
    const Token *list = tokens->list.items;
    size_t count = tokens->list.count;
    return (count == 2 || (count == 3 && list[2].kind == ';')) &&
           list[0].kind == PG_QUERY__TOKEN__SELECT && list[1].kind == PG_QUERY__TOKEN__ICONST;
}

Judgement sql_judge(Arena *arena, const SqlTerms *terms, SqlStatement statement)
{
    Judgement judgement = {.operation = OPERATION_READ, .is_query = true};
    Budget budget = budget_begin();
    Judge judge = {arena,         terms,   &judgement,       walk,
                   walk_view,     &budget, statement.tokens, statement.tokens->text,
                   statement.root};
    if (!statement.root || is_ping(statement.tokens))
        return judgement;
    for_each(type, statement.parameter_types)
        use_type(&judge, *type);
    if (statement.is_prepared && AS(statement.root, prepare_stmt, PREPARE_STMT)) {
        judge.root = statement.root->prepare_stmt->query;
        run_prepared(&judge, statement.root->prepare_stmt);
    } else {
        judge_main_query(&judge, statement.root);
    }
    use_operators(&judge);
    settle_suspects(&judge);
    judgement.is_query = is_query(statement.root) && !judgement.effects.changes_schema;
    if (judgement.effects.changes_schema && judgement.effects.change && !judge.query)
        require_no_limits(&judge, "a stored call of a volatile function", LEVEL_WRITE, false);
    return judgement;
}

Judgement sql_judge_setting(Arena *arena, const SqlTerms *terms, const char *name,
                            const char *value)
{
    Judgement judgement = {.operation = OPERATION_READ};
    Budget budget = budget_begin();
    change_setting(&(Judge){arena, terms, &judgement, .budget = &budget}, name, value);
    return judgement;
}
