#include "guard/sql/schema.h"

#include "guard/sql/columns.h"
#include "guard/sql/commands.h"
#include "guard/sql/relations.h"

#define OBJECT(name) PG_QUERY__OBJECT_TYPE__OBJECT_##name

/* A change could give a denied column another name, or copy it into a new one. */
static void alter(Judge *judge, RelationName name)
{
    use_columns(judge, use_relation(judge, name, USE_SCHEMA), OPERATION_WRITE);
}

void judge_altered(Judge *judge, const void *node)
{
    alter(judge, relation_named(node));
}

/* `rest` is the statement without its table. Only what it names of the columns counts. */
static Columns walk_on_table(Judge *judge, const PgQuery__RangeVar *table, const void *rest)
{
    Columns columns = use_relation(judge, relation_named(table), USE_SCHEMA);
    Scope scope = {.items = {&(Item){table->relname, columns}, 1}, .star = columns};
    judge->scope = &scope;
    walk_children(judge, rest);
    judge->scope = NULL;
    return columns;
}

void judge_create_index(Judge *judge, const void *node)
{
    PgQuery__IndexStmt rest = *(const PgQuery__IndexStmt *)node;
    rest.relation = NULL;
    walk_on_table(judge, ((const PgQuery__IndexStmt *)node)->relation, &rest);
}

#define CHANGE(name) PG_QUERY__ALTER_TABLE_TYPE__AT_##name

/* Any other could move a denied column, or lead to it under another name. */
static bool leaves_other_columns(PgQuery__AlterTableType kind)
{
    static const PgQuery__AlterTableType KINDS[] = {
        CHANGE(AddColumn),      CHANGE(ColumnDefault),      CHANGE(DropNotNull),
        CHANGE(SetNotNull),     CHANGE(AlterColumnType),    CHANGE(AddConstraint),
        CHANGE(DropConstraint), CHANGE(ValidateConstraint), CHANGE(SetRelOptions)};
    for (size_t i = 0; i < COUNT(KINDS); i++)
        if (KINDS[i] == kind)
            return true;
    return false;
}

/* CASCADE would reach relations that the statement does not name. */
static void check_cascade(Judge *judge, RelationName name, PgQuery__DropBehavior behavior)
{
    if (behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE && !may_run_any_code(judge) &&
        relation_has_dependants(judge, name))
        require_no_limits(judge, "CASCADE to other views or columns", LEVEL_ADMIN, true);
}

void judge_alter_table(Judge *judge, const void *node)
{
    PgQuery__AlterTableStmt rest = *(const PgQuery__AlterTableStmt *)node;
    const PgQuery__RangeVar *table = rest.relation;
    rest.relation = NULL;
    Columns columns = walk_on_table(judge, table, &rest);
    for_each(command, NODES(&rest, cmds)) {
        const PgQuery__AlterTableCmd *change = (*command)->alter_table_cmd;
        use_named_column(judge, columns, change->name, OPERATION_WRITE);
        if (!leaves_other_columns(change->subtype))
            use_columns(judge, columns, OPERATION_WRITE);
        check_cascade(judge, relation_named(table), change->behavior);
        if ((change->subtype == CHANGE(DropColumn) || change->subtype == CHANGE(AlterColumnType)) &&
            !relation_is_own(judge, relation_named(table)))
            require_no_limits(judge, "a DROP of a column, or a change of its type", LEVEL_ADMIN,
                              false);
    }
}

/* A key tells whether a value is there. One that names no columns refers to the primary key, which
 * may be any of them. */
void judge_constraint(Judge *judge, const void *node)
{
    PgQuery__Constraint rest = *(const PgQuery__Constraint *)node;
    SqlNodes own[] = {NODES(&rest, keys), NODES(&rest, including), NODES(&rest, fk_attrs)};
    for (size_t i = 0; judge->scope && i < COUNT(own); i++)
        for_each(name, own[i])
            use_named_column(judge, judge->scope->star, node_name(*name), OPERATION_WRITE);
    if (rest.pktable) {
        Columns columns = use_relation(judge, relation_named(rest.pktable), USE_SCHEMA);
        if (!rest.n_pk_attrs)
            use_columns(judge, columns, OPERATION_READ);
        for_each(name, NODES(&rest, pk_attrs))
            use_named_column(judge, columns, node_name(*name), OPERATION_READ);
    }
    rest.pktable = NULL;
    walk_children(judge, &rest);
}

void judge_like(Judge *judge, const void *node)
{
    use_relation(judge, relation_named(((const PgQuery__TableLikeClause *)node)->relation),
                 USE_READ);
}

void judge_create_table(Judge *judge, const void *node)
{
    PgQuery__CreateStmt rest = *(const PgQuery__CreateStmt *)node;
    use_relation(judge, relation_named(rest.relation), USE_NEW);
    rest.relation = NULL;
    walk_children(judge, &rest);
}

void judge_create_from_query(Judge *judge, const void *node)
{
    const PgQuery__CreateTableAsStmt *create = node;
    use_relation(judge, relation_named(create->into->rel), USE_NEW);
    judge_main_query(judge, create->query);
}

/* It may replace one. */
void judge_create_view(Judge *judge, const void *node)
{
    const PgQuery__ViewStmt *create = node;
    RelationName name = relation_named(create->view);
    use_relation(judge, name, USE_NEW);
    if (create->replace && !name.is_temporary)
        alter(judge, name);
    judge_main_query(judge, create->query);
}

void judge_create_sequence(Judge *judge, const void *node)
{
    use_relation(judge, relation_named(((const PgQuery__CreateSeqStmt *)node)->sequence), USE_NEW);
}

void judge_create_type(Judge *judge, const void *node)
{
    walk_nodes(judge, NODES((const PgQuery__CompositeTypeStmt *)node, coldeflist));
}

void judge_create_schema(Judge *judge, const void *node)
{
    if (((const PgQuery__CreateSchemaStmt *)node)->n_schema_elts)
        require_no_limits(judge, "CREATE SCHEMA with statements inside", LEVEL_ADMIN, true);
}

static bool is_relation(PgQuery__ObjectType type)
{
    return type == OBJECT(TABLE) || type == OBJECT(VIEW) || type == OBJECT(MATVIEW) ||
           type == OBJECT(INDEX) || type == OBJECT(SEQUENCE) || type == OBJECT(FOREIGN_TABLE);
}

static bool has_closed_namesake(Judge *judge, RelationName name)
{
    Judgement judgement = {0};
    Judge apart = *judge;
    apart.judgement = &judgement;
    apart.views = (__typeof__(apart.views)){0};
    size_t index;
    const json_t *schema;
    json_array_foreach(relation_namesakes(judge, name), index, schema) {
        RelationName other = {{json_string_value(schema) ?: "", name.table.name}, .location = -1};
        if (!starts_with(other.table.schema, "pg_temp_"))
            use_columns(&apart, use_relation(&apart, other, USE_READ), OPERATION_READ);
    }
    return judgement.objection.sqlstate;
}

/* Another connection may have been judged by this name, which would come to mean another table. */
static void take_name_away(Judge *judge, RelationName name)
{
    alter(judge, name);
    if (table_rules_line(&judge->terms->rules) && !relation_is_own(judge, name) &&
        has_closed_namesake(judge, name))
        require_no_limits(judge, "a DROP or RENAME of a name that a closed table has too",
                          LEVEL_ADMIN, true);
}

void judge_drop(Judge *judge, const void *node)
{
    const PgQuery__DropStmt *drop = node;
    PgQuery__ObjectType type = drop->remove_type;
    bool is_plain = (type == OBJECT(SCHEMA) || type == OBJECT(TYPE) || type == OBJECT(DOMAIN)) &&
                    drop->behavior != PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE;
    if (is_plain)
        require_level(judge, LEVEL_ADMIN, "DROP", "run DROP");
    else if (!is_relation(type))
        require_no_limits(judge, "this kind of DROP", LEVEL_ADMIN, true);
    for_each(object, is_relation(type) ? NODES(drop, objects) : (SqlNodes){0}) {
        SqlNodes names = NODES((*object)->list, items);
        RelationName name = {{name_from_end(names, 1), name_from_end(names, 0)}, .location = -1};
        take_name_away(judge, name);
        check_cascade(judge, name, drop->behavior);
        if (type == OBJECT(TABLE) && !relation_is_own(judge, name))
            require_no_limits(judge, "DROP TABLE", LEVEL_ADMIN, false);
    }
}

static bool is_of_cluster(PgQuery__ObjectType type)
{
    return type == OBJECT(ROLE) || type == OBJECT(DATABASE) || type == OBJECT(TABLESPACE);
}

void judge_rename(Judge *judge, const void *node)
{
    const PgQuery__RenameStmt *rename = node;
    if (is_of_cluster(rename->rename_type)) {
        refuse_outright(judge, OPERATION_WRITE, "RENAME",
                        "roles and databases are no part of the schema");
    } else if (!rename->relation) {
        require_no_limits(judge, "this kind of RENAME", LEVEL_ADMIN, true);
    } else if (!is_relation(rename->rename_type)) {
        alter(judge, relation_named(rename->relation));
        check_cascade(judge, relation_named(rename->relation), rename->behavior);
    } else {
        RelationName name = relation_named(rename->relation);
        take_name_away(judge, name);
        name.is_temporary = relation_is_own(judge, name);
        name.table.name = rename->newname;
        if (rename->rename_type != OBJECT(INDEX) && rename->rename_type != OBJECT(SEQUENCE))
            use_relation(judge, name, USE_NEW);
    }
}

void judge_comment(Judge *judge, const void *node)
{
    const PgQuery__CommentStmt *comment = node;
    size_t back = comment->objtype == OBJECT(COLUMN);
    SqlNodes names =
        back || is_relation(comment->objtype) ? NODES(comment->object->list, items) : (SqlNodes){0};
    if (is_of_cluster(comment->objtype))
        refuse_outright(judge, OPERATION_WRITE, "COMMENT ON",
                        "roles and databases are no part of the schema");
    else if (names.count > back)
        use_relation(judge,
                     (RelationName){{name_from_end(names, back + 1), name_from_end(names, back)},
                                    .location = -1},
                     USE_SCHEMA);
}

void judge_move(Judge *judge, const void *node)
{
    const PgQuery__AlterObjectSchemaStmt *move = node;
    if (!move->relation) {
        require_no_limits(judge, "this kind of SET SCHEMA", LEVEL_ADMIN, true);
        return;
    }
    take_name_away(judge, relation_named(move->relation));
    use_relation(judge, (RelationName){{move->newschema, move->relation->relname}}, USE_NEW);
}

/* REINDEX and CLUSTER, which without a table take them all. */
void judge_upkeep(Judge *judge, const void *node)
{
    const PgQuery__RangeVar *table =
        ((const ProtobufCMessage *)node)->descriptor == &pg_query__reindex_stmt__descriptor
            ? ((const PgQuery__ReindexStmt *)node)->relation
            : ((const PgQuery__ClusterStmt *)node)->relation;
    if (table)
        use_relation(judge, relation_named(table), USE_SCHEMA);
    else
        require_no_limits(judge, "REINDEX or CLUSTER of every table", LEVEL_ADMIN, true);
}
