#include "guard/sql/expressions.h"

#include "guard/sql/columns.h"
#include "guard/sql/functions.h"
#include "guard/sql/queries.h"
#include "guard/sql/settings.h"

enum {
    STEPS_FOR_WORD = 10000 /* each is a question to the server */
};

static void note_sign(Judge *judge, const char *sign)
{
    if (sign && spend(judge, judge->signs.count) && !strings_contain(judge->signs, sign))
        list_add(judge->arena, &judge->signs, sign);
}

/* These two run the checks of the type that a string names. False for any other call. */
static bool use_input_function(Judge *judge, const PgQuery__FuncCall *call)
{
    const char *function = name_from_end(NODES(call, funcname), 0);
    if (!strings_contain(NAMES("pg_input_is_valid", "pg_input_error_info"), function) ||
        call->n_args != 2)
        return false;
    const char *type = node_constant(judge->arena, call->args[1]);
    char *rest = type ? arena_copy(judge->arena, in_lower_case(judge->arena, type)) : NULL;
    if (!rest || rest[strspn(rest, "abcdefghijklmnopqrstuvwxyz0123456789_ .,()[]")])
        return false;
    judge->judgement->depends_on_values = true;
    for (const char *word; (word = strsep(&rest, " .,()[]")) && spend(judge, STEPS_FOR_WORD);)
        use_type(judge, word);
    return true;
}

void judge_call(Judge *judge, const void *node)
{
    const PgQuery__FuncCall *call = node;
    /* A user's function of the same name is still to be looked for. */
    use_function(judge, call, use_setting_function(judge, call) || use_input_function(judge, call));
    walk_children(judge, call);
}

void judge_operator(Judge *judge, const void *node)
{
    note_sign(judge, name_from_end(NODES((const PgQuery__AExpr *)node, name), 0));
    walk_children(judge, node);
}

/* What EXISTS selects goes nowhere. */
void judge_subquery(Judge *judge, const void *node)
{
    const PgQuery__SubLink *link = node;
    note_sign(judge, name_from_end(NODES(link, oper_name), 0));
    walk_node(judge, link->testexpr);
    if (link->sub_link_type == PG_QUERY__SUB_LINK_TYPE__EXISTS_SUBLINK)
        walk_query(judge, link->subselect);
    else
        use_query(judge, link->subselect);
}

void judge_sort_key(Judge *judge, const void *node)
{
    note_sign(judge, name_from_end(NODES((const PgQuery__SortBy *)node, use_op), 0));
    walk_children(judge, node);
}

/* The other dialects may read `name 'text'` as an expression with an alias. */
static void check_typed_literal(Judge *judge, const PgQuery__TypeName *type)
{
    const char *name = name_from_end(NODES(type, names), 0);
    bool is_plain = strings_contain(NAMES("date", "time", "timestamp", "interval"), name);
    for_each(modifier, NODES(type, typmods))
        is_plain &= AS(*modifier, a_const, A_CONST) != NULL;
    if (!is_plain ||
        (type->n_names > 1 && !equal(name_from_end(NODES(type, names), 1), "pg_catalog")))
        refuse_outright(
            judge, OPERATION_READ, "a string after a name",
            "it may read differently in MySQL and SQLite; write CAST, or AS before an alias");
    SqlNode word = {.node_case = PG_QUERY__NODE__NODE_STRING,
                    .string = &(PgQuery__String){.sval = (char *)name}};
    judge_column(judge, &(PgQuery__ColumnRef){.n_fields = 1, .fields = &(SqlNode *){&word}});
}

void judge_cast(Judge *judge, const void *node)
{
    const PgQuery__TypeCast *cast = node;
    if (judge->terms->is_portable && cast->location < 0)
        check_typed_literal(judge, cast->type_name);
    note_sign(judge, "::");
    walk_children(judge, node);
}

void judge_type(Judge *judge, const void *node)
{
    const PgQuery__TypeName *type = node;
    if (type->n_names && !equal(name_from_end(NODES(type, names), 1) ?: "", "pg_catalog"))
        use_type(judge, name_from_end(NODES(type, names), 0));
}

void judge_fields(Judge *judge, const void *node)
{
    for_each(field, NODES((const PgQuery__AIndirection *)node, indirection))
        if (node_name(*field))
            use_field(judge, node_name(*field));
    walk_children(judge, node);
}

void judge_index_key(Judge *judge, const void *node)
{
    const PgQuery__IndexElem *key = node;
    if (judge->scope)
        use_named_column(judge, judge->scope->star, key->name, OPERATION_READ);
    walk_children(judge, node);
}
