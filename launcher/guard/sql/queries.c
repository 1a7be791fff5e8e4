#include "guard/sql/queries.h"

#include "guard/sql/columns.h"
#include "guard/sql/relations.h"

static Columns walk_select(Judge *judge, const PgQuery__SelectStmt *select);

/* `alias` may be NULL. Returns the columns under their new names. */
static Columns add_item(Judge *judge, const char *name, const PgQuery__Alias *alias,
                        Columns columns)
{
    if (alias && alias->n_colnames && judge->terms->is_portable)
        refuse_outright(judge, OPERATION_READ, "names of columns after an alias",
                        "MySQL may read them as a join; name each in its query, with AS");
    if (alias)
        columns = columns_renamed(judge, columns, NODES(alias, colnames));
    list_add(judge->arena, &judge->scope->items, (Item){alias ? alias->aliasname : name, columns});
    return columns;
}

/* MySQL may tell letter cases apart where PostgreSQL does not, and would then read a table. */
static const Item *query_named(Judge *judge, const PgQuery__RangeVar *name)
{
    for (const Scope *scope = judge->scope; scope && !*name->schemaname; scope = scope->outer)
        for_each(query, scope->queries)
            if (spend(judge, 1) && equal(query->name, name->relname) &&
                (!judge->terms->is_portable ||
                 !strncmp(query->spelling, judge->text + name->location, strlen(query->name))))
                return query;
    return NULL;
}

static Columns walk_subquery(Judge *judge, const PgQuery__RangeSubselect *subquery)
{
    Scope *scope = judge->scope;
    Scope without_items = {scope->outer, .queries = {scope->queries.items, scope->queries.count}};
    judge->scope = subquery->lateral ? scope : &without_items;
    Columns columns = walk_query(judge, subquery->subquery);
    judge->scope = scope;
    return add_item(judge, "", subquery->alias, columns);
}

static Columns walk_function(Judge *judge, const PgQuery__RangeFunction *function)
{
    walk_children(judge, function);
    const PgQuery__List *first = AS(function->functions[0], list, LIST);
    const PgQuery__FuncCall *call = first ? AS(first->items[0], func_call, FUNC_CALL) : NULL;
    return add_item(judge, call ? name_from_end(NODES(call, funcname), 0) : NULL, function->alias,
                    (Columns){.is_open = true});
}

static Columns walk_from_item(Judge *judge, const SqlNode *node)
{
    const PgQuery__RangeVar *name = AS(node, range_var, RANGE_VAR);
    const PgQuery__JoinExpr *join = AS(node, join_expr, JOIN_EXPR);
    const PgQuery__RangeTableSample *sample = AS(node, range_table_sample, RANGE_TABLE_SAMPLE);
    const PgQuery__RangeTableFunc *xml = AS(node, range_table_func, RANGE_TABLE_FUNC);
    if (!may_go_deeper(judge))
        return (Columns){0};
    if (name) {
        const Item *query = query_named(judge, name);
        return add_item(judge, name->relname, name->alias,
                        query ? query->columns
                              : use_relation(judge, relation_named(name), USE_READ));
    }
    if (join) {
        Columns left = walk_from_item(judge, join->larg);
        Columns joined = columns_joined(judge, left, walk_from_item(judge, join->rarg), join);
        walk_node(judge, join->quals);
        if (join->join_using_alias)
            add_item(judge, NULL, join->join_using_alias, (Columns){.is_open = true});
        return join->alias ? add_item(judge, NULL, join->alias, joined) : joined;
    }
    if (sample) {
        walk_nodes(judge, NODES(sample, args));
        walk_node(judge, sample->repeatable);
        return walk_from_item(judge, sample->relation);
    }
    if (xml) {
        walk_children(judge, xml);
        return add_item(judge, "xmltable", xml->alias, (Columns){.is_open = true});
    }
    if (AS(node, range_subselect, RANGE_SUBSELECT))
        return walk_subquery(judge, node->range_subselect);
    if (AS(node, range_function, RANGE_FUNCTION))
        return walk_function(judge, node->range_function);
    walk_node(judge, node); /* which refuses what it does not know */
    return (Columns){.is_open = true};
}

static void walk_from(Judge *judge, SqlNodes items)
{
    for_each(item, items)
        columns_append(judge, &judge->scope->star, walk_from_item(judge, *item));
}

static Item query_item(Judge *judge, const PgQuery__CommonTableExpr *query, Columns columns)
{
    columns = columns_renamed(judge, columns, NODES(query, aliascolnames));
    columns.is_open |= query->search_clause || query->cycle_clause;
    return (Item){query->ctename, columns, judge->text + query->location};
}

/* In PostgreSQL each query of a recursive WITH sees all of them, and in MySQL no later one. */
static void walk_with(Judge *judge, const PgQuery__WithClause *with)
{
    Scope *scope = judge->scope;
    SqlNodes queries = with ? NODES(with, ctes) : (SqlNodes){0};
    for (size_t i = 0; i < queries.count; i++) {
        size_t seen = !with->recursive ? i : judge->terms->is_portable ? i + 1 : queries.count;
        while (scope->queries.count < seen)
            list_add(judge->arena, &scope->queries,
                     query_item(judge, queries.items[scope->queries.count]->common_table_expr,
                                (Columns){.is_open = true}));
        const PgQuery__CommonTableExpr *query = queries.items[i]->common_table_expr;
        Columns columns = walk_query(judge, query->ctequery);
        judge->walk(judge, (const ProtobufCMessage *)query->cycle_clause);
        if (with->recursive)
            use_columns(judge, columns, OPERATION_READ);
        else
            list_add(judge->arena, &scope->queries, (Item){0});
        scope->queries.items[i] = query_item(judge, query, columns);
    }
}

/* Where it gives one, that is the one which the server gives. */
static const char *output_name(const SqlNode *value)
{
    if (AS(value, type_cast, TYPE_CAST))
        return output_name(value->type_cast->arg);
    if (AS(value, column_ref, COLUMN_REF))
        return name_from_end(NODES(value->column_ref, fields), 0);
    return AS(value, func_call, FUNC_CALL) ? name_from_end(NODES(value->func_call, funcname), 0)
                                           : NULL;
}

static Columns walk_outputs(Judge *judge, SqlNodes targets)
{
    Columns outputs = {0};
    for_each(node, targets) {
        const PgQuery__ResTarget *target = (*node)->res_target;
        const PgQuery__ColumnRef *reference = AS(target->val, column_ref, COLUMN_REF);
        const PgQuery__AIndirection *path = AS(target->val, a_indirection, A_INDIRECTION);
        if (reference) {
            columns_append(judge, &outputs, columns_referred_to(judge, reference));
        } else {
            walk_node(judge, target->val);
            list_add(judge->arena, &outputs.list, (Column){output_name(target->val)});
        }
        if (path && AS(path->indirection[path->n_indirection - 1], a_star, A_STAR))
            outputs.is_open = true;
        else if (*target->name && outputs.list.count &&
                 (!reference || name_from_end(NODES(reference, fields), 0)))
            outputs.list.items[outputs.list.count - 1].name = target->name;
    }
    return outputs;
}

/* DISTINCT compares all that is given, and a key such as ORDER BY 2 may be any of it. A bare name
 * is an output's first, except in GROUP BY. */
static void walk_keys(Judge *judge, SqlNodes keys, Columns outputs, bool prefers_outputs)
{
    for_each(node, keys) {
        const SqlNode *key = AS(*node, sort_by, SORT_BY) ? (*node)->sort_by->node : *node;
        if (!node_content(key) || AS(key, a_const, A_CONST) || AS(key, row_expr, ROW_EXPR) ||
            AS(key, grouping_set, GROUPING_SET))
            use_columns(judge, outputs, OPERATION_READ);
        const PgQuery__ColumnRef *reference = AS(key, column_ref, COLUMN_REF);
        const char *name =
            reference && reference->n_fields == 1 ? node_name(reference->fields[0]) : NULL;
        if (name && prefers_outputs && judge->terms->catalogue &&
            columns_have(judge, outputs, name) && (key == *node || !(*node)->sort_by->n_use_op))
            use_named_column(judge, outputs, name, OPERATION_READ);
        else
            walk_node(judge, *node);
    }
}

static Columns walk_select_clauses(Judge *judge, const PgQuery__SelectStmt *select)
{
    Columns outputs = {.is_open = true};
    walk_with(judge, select->with_clause);
    if (select->larg) {
        use_columns(judge, outputs = walk_select(judge, select->larg), OPERATION_READ);
        use_columns(judge, walk_select(judge, select->rarg), OPERATION_READ);
    } else if (!select->n_values_lists) {
        walk_from(judge, NODES(select, from_clause));
        judge->scope->is_whole = judge->terms->catalogue;
        outputs = walk_outputs(judge, NODES(select, target_list));
    }
    walk_nodes(judge, NODES(select, values_lists));
    walk_node(judge, select->where_clause);
    walk_node(judge, select->having_clause);
    walk_nodes(judge, NODES(select, window_clause));
    walk_node(judge, select->limit_offset);
    walk_node(judge, select->limit_count);
    add_item(judge, "", NULL, outputs);
    walk_keys(judge, NODES(select, distinct_clause), outputs, true);
    walk_keys(judge, NODES(select, group_clause), outputs, false);
    walk_keys(judge, NODES(select, sort_clause), outputs, true);
    if (select->into_clause) {
        use_relation(judge, relation_named(select->into_clause->rel), USE_NEW);
        judge->judgement->effects.changes_schema = true;
    }
    Strings named = judge->judgement->objects;
    if (select->n_locking_clause && !judge->is_only_explained)
        require_level(judge, LEVEL_WRITE, named.count ? named.items[0] : "FOR UPDATE", "lock rows");
    return outputs;
}

static Columns walk_select(Judge *judge, const PgQuery__SelectStmt *select)
{
    if (!may_go_deeper(judge))
        return (Columns){0};
    Scope scope = {judge->scope};
    judge->scope = &scope;
    Columns outputs = walk_select_clauses(judge, select);
    judge->scope = scope.outer;
    return outputs;
}

/* The table is never a query of WITH. Only a statement's own count is in the server's answer. */
static Columns begin_change(Judge *judge, const SqlNode *statement, const PgQuery__WithClause *with,
                            const PgQuery__RangeVar *table)
{
    Change *change = &judge->judgement->effects.change;
    walk_with(judge, with);
    Columns columns = use_relation(judge, relation_named(table), USE_ROWS);
    if (!judge->is_only_planned && !relation_has_own_rows(judge, relation_named(table)))
        *change = statement == judge->root && !*change ? CHANGE_COUNTED : CHANGE_MEASURED;
    return columns;
}

static void add_target(Judge *judge, const PgQuery__RangeVar *table, Columns columns)
{
    columns_append(judge, &judge->scope->star,
                   add_item(judge, table->relname, table->alias, columns));
}

/* Without a list of columns, values may go to any. */
static void walk_assignments(Judge *judge, Columns columns, SqlNodes targets, bool has_values)
{
    if (!targets.count && has_values)
        use_columns(judge, columns, OPERATION_WRITE);
    for_each(target, targets)
        use_named_column(judge, columns, (*target)->res_target->name, OPERATION_WRITE);
    walk_nodes(judge, targets);
}

static SqlNodes walk_insert(Judge *judge, const SqlNode *node)
{
    const PgQuery__InsertStmt *insert = node->insert_stmt;
    const PgQuery__OnConflictClause *conflict = insert->on_conflict_clause;
    Columns columns = begin_change(judge, node, insert->with_clause, insert->relation);
    if (insert->select_stmt)
        use_query(judge, insert->select_stmt);
    add_target(judge, insert->relation, columns);
    walk_assignments(judge, columns, NODES(insert, cols), insert->select_stmt);
    if (conflict) {
        add_item(judge, "excluded", NULL, columns);
        judge->walk(judge, (const ProtobufCMessage *)conflict->infer);
        walk_assignments(judge, columns, NODES(conflict, target_list), false);
        walk_node(judge, conflict->where_clause);
    }
    return NODES(insert, returning_list);
}

static SqlNodes walk_update(Judge *judge, const SqlNode *node)
{
    const PgQuery__UpdateStmt *update = node->update_stmt;
    Columns columns = begin_change(judge, node, update->with_clause, update->relation);
    add_target(judge, update->relation, columns);
    walk_from(judge, NODES(update, from_clause));
    walk_assignments(judge, columns, NODES(update, target_list), false);
    walk_node(judge, update->where_clause);
    return NODES(update, returning_list);
}

static SqlNodes walk_delete(Judge *judge, const SqlNode *node)
{
    const PgQuery__DeleteStmt *removal = node->delete_stmt;
    add_target(judge, removal->relation,
               begin_change(judge, node, removal->with_clause, removal->relation));
    walk_from(judge, NODES(removal, using_clause));
    walk_node(judge, removal->where_clause);
    return NODES(removal, returning_list);
}

static SqlNodes walk_merge(Judge *judge, const SqlNode *node)
{
    const PgQuery__MergeStmt *merge = node->merge_stmt;
    Columns columns = begin_change(judge, node, merge->with_clause, merge->relation);
    add_target(judge, merge->relation, columns);
    walk_from_item(judge, merge->source_relation);
    walk_node(judge, merge->join_condition);
    for_each(clause, NODES(merge, merge_when_clauses)) {
        const PgQuery__MergeWhenClause *when = (*clause)->merge_when_clause;
        walk_node(judge, when->condition);
        walk_assignments(judge, columns, NODES(when, target_list), when->n_values);
        walk_nodes(judge, NODES(when, values));
    }
    return (SqlNodes){0};
}

bool is_query(const SqlNode *node)
{
    return AS(node, select_stmt, SELECT_STMT) || AS(node, insert_stmt, INSERT_STMT) ||
           AS(node, update_stmt, UPDATE_STMT) || AS(node, delete_stmt, DELETE_STMT) ||
           AS(node, merge_stmt, MERGE_STMT);
}

Columns walk_query(Judge *judge, const SqlNode *query)
{
    if (AS(query, select_stmt, SELECT_STMT))
        return walk_select(judge, query->select_stmt);
    if (!is_query(query)) {
        walk_node(judge, query);
        return (Columns){.is_open = true};
    }
    Scope scope = {judge->scope};
    judge->scope = &scope;
    Columns returned =
        walk_outputs(judge, AS(query, insert_stmt, INSERT_STMT)   ? walk_insert(judge, query)
                            : AS(query, update_stmt, UPDATE_STMT) ? walk_update(judge, query)
                            : AS(query, delete_stmt, DELETE_STMT) ? walk_delete(judge, query)
                                                                  : walk_merge(judge, query));
    judge->scope = scope.outer;
    return returned;
}

void use_query(Judge *judge, const SqlNode *query)
{
    use_columns(judge, walk_query(judge, query), OPERATION_READ);
}
