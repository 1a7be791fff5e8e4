#include "guard/sql/columns.h"

#include "guard/sql/functions.h"

/* In the other dialects, quotes do not make the letter case count. */
static bool is_named(const Judge *judge, const char *own, const char *name)
{
    return own && (judge->terms->catalogue ? equal(own, name) : strcasecmp(own, name) == 0);
}

static bool column_is(const Judge *judge, const Column *column, const char *name)
{
    return column->is_pattern ? wildcard_matches(column->name, name, CASE_ANY)
                              : is_named(judge, column->name, name);
}

/* One that is denied, if there is any such. */
static const Column *column_named(const Judge *judge, Columns columns, const char *name)
{
    const Column *found = NULL;
    for_each(column, columns.list)
        if (column_is(judge, column, name) && (!found || column->denial))
            found = column;
    return found;
}

bool columns_have(const Judge *judge, Columns columns, const char *name)
{
    const Column *column = column_named(judge, columns, name);
    return column && !column->is_pattern;
}

static void refuse_column(Judge *judge, const Objection *denial, Operation operation)
{
    if (!denial)
        return;
    Objection refusal = *denial;
    refusal.operation = operation;
    object_to(judge, &refusal);
}

const Objection *columns_denial(Columns columns)
{
    for_each(column, columns.list)
        if (column->denial)
            return column->denial;
    return NULL;
}

void use_columns(Judge *judge, Columns columns, Operation operation)
{
    refuse_column(judge, columns_denial(columns), operation);
}

void use_named_column(Judge *judge, Columns columns, const char *name, Operation operation)
{
    const Column *column = column_named(judge, columns, name);
    refuse_column(judge, column ? column->denial : NULL, operation);
}

void columns_append(Judge *judge, Columns *columns, Columns more)
{
    columns->is_open |= more.is_open;
    columns->is_pending |= more.is_pending;
    if (!spend(judge, more.list.count * sizeof(Column)))
        return;
    for_each(column, more.list)
        list_add(judge->arena, &columns->list, *column);
}

Columns columns_renamed(Judge *judge, Columns columns, SqlNodes names)
{
    if (!names.count)
        return columns;
    Columns renamed = {.is_open = columns.is_open, .is_pending = columns.is_pending};
    if (columns.is_open)
        use_columns(judge, columns, OPERATION_READ);
    else
        columns_append(judge, &renamed, columns);
    for (size_t i = 0; i < names.count; i++) {
        if (i == renamed.list.count)
            list_add(judge->arena, &renamed.list, (Column){0});
        renamed.list.items[i].name = node_name(names.items[i]);
    }
    return renamed;
}

static bool has_unknown_names(Columns columns)
{
    for_each(column, columns.list)
        if (!column->name)
            return true;
    return columns.is_open;
}

static Strings joined_names(Judge *judge, Columns left, Columns right,
                            const PgQuery__JoinExpr *join)
{
    Strings names = {0};
    for_each(name, NODES(join, using_clause))
        list_add(judge->arena, &names, node_name(*name));
    if (!join->is_natural || !spend(judge, left.list.count * right.list.count))
        return names;
    if (has_unknown_names(left))
        use_columns(judge, right, OPERATION_READ);
    if (has_unknown_names(right))
        use_columns(judge, left, OPERATION_READ);
    for_each(column, left.list)
        if (column->name && column_named(judge, right, column->name))
            list_add(judge->arena, &names, column->name);
    return names;
}

/* The columns that it compares come first, and once. */
Columns columns_joined(Judge *judge, Columns left, Columns right, const PgQuery__JoinExpr *join)
{
    Strings names = joined_names(judge, left, right, join);
    Columns both = {0};
    columns_append(judge, &both, left);
    columns_append(judge, &both, right);
    if ((!names.count && !join->is_natural) || !spend(judge, names.count * both.list.count))
        return both;
    Columns joined = {.is_open = has_unknown_names(both), .is_pending = both.is_pending};
    for_each(name, names) {
        use_named_column(judge, both, *name, OPERATION_READ);
        list_add(judge->arena, &joined.list, (Column){*name});
    }
    for_each(column, both.list)
        if (!column->name || !strings_contain(names, column->name))
            list_add(judge->arena, &joined.list, *column);
    return joined;
}

/* A name that is no column stands for a whole row. */
static Column bare_column(Judge *judge, const char *name)
{
    Column found = {name};
    for (const Scope *scope = judge->scope; scope;
         scope = scope->is_whole && columns_have(judge, scope->star, name) ? NULL : scope->outer)
        for_each(item, scope->items) {
            if (!spend(judge, item->columns.list.count + 1))
                return found;
            const Column *column = column_named(judge, item->columns, name);
            if (column)
                found.denial = found.denial ?: column->denial;
            else if (is_named(judge, item->name, name))
                use_columns(judge, item->columns, OPERATION_READ);
        }
    return found;
}

/* `name` is NULL for a star. Where the item has no such column, it is a function of the row. */
static Columns qualified_columns(Judge *judge, const char *qualifier, const char *name)
{
    Columns found = {0};
    Column named = {name};
    size_t items = 0;
    for (const Scope *scope = judge->scope; scope; scope = scope->outer)
        for_each(item, scope->items) {
            if (!spend(judge, item->columns.list.count + 1) ||
                (item->name && !is_named(judge, item->name, qualifier)))
                continue;
            items++;
            const Column *column = name ? column_named(judge, item->columns, name) : NULL;
            if (!name)
                found = items == 1 ? item->columns : found;
            else if (column)
                named.denial = named.denial ?: column->denial;
            else if (!item->columns.is_pending && use_field(judge, name))
                use_columns(judge, item->columns, OPERATION_READ);
            if (!name && items > 1) { /* either may be the one, so no name or place is sure */
                use_columns(judge, found, OPERATION_READ);
                use_columns(judge, item->columns, OPERATION_READ);
                found = (Columns){.is_open = true};
            }
        }
    if (name && !items)
        use_field(judge, name);
    if (name)
        list_add(judge->arena, &found.list, named);
    found.is_open |= !name && !items;
    return found;
}

Columns columns_referred_to(Judge *judge, const PgQuery__ColumnRef *reference)
{
    const char *name = name_from_end(NODES(reference, fields), 0);
    const char *qualifier = name_from_end(NODES(reference, fields), 1);
    if (qualifier)
        return qualified_columns(judge, qualifier, name);
    Columns columns = {0};
    if (name)
        list_add(judge->arena, &columns.list, bare_column(judge, name));
    return name || !judge->scope ? columns : judge->scope->star;
}

void judge_column(Judge *judge, const void *node)
{
    use_columns(judge, columns_referred_to(judge, node), OPERATION_READ);
}
