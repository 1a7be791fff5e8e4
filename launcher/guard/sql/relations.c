#include "guard/sql/relations.h"

#include "guard/sql/lists.h"

enum {
    STEPS_FOR_COLUMN = 50 /* which has to be matched with the lists */
};

static Columns walk_definition(Judge *judge, const Relation *relation, SqlView *view)
{
    SyntaxError error;
    Tokens tokens;
    const char *text = json_text_at(relation->known, "definition");
    const PgQuery__ParseResult *tree =
        tokens_read(judge->arena, text, &tokens, &error) == TOKENS_READ
            ? tokens_parse(judge->arena, &tokens, &error)
            : NULL;
    const RequestRules *rules = &judge->terms->rules;
    if (!tree || tree->n_stmts != 1) {
        view->reaches_catalogue = true;
        if (rules->deny_tables.count || rules->deny_columns.count || judge->terms->row_limit_line)
            refuse_table(judge, relation, relation->shown, table_rules_line(rules),
                         "Reach cannot read this view's definition, and so cannot tell that it "
                         "keeps clear of what is denied; use its tables instead");
        return (Columns){0};
    }
    Judge inner = *judge;
    inner.text = text;
    inner.scope = NULL;
    inner.view = judge->view ?: relation->known;
    inner.uses = json_object_get(relation->known, "uses");
    inner.reaches_catalogue = false;
    Columns columns = judge->walk_query(&inner, tree->stmts[0]->stmt);
    judge->views = inner.views;
    view->reaches_catalogue = inner.reaches_catalogue;
    return columns;
}

/* A view is walked once, however often it is named. One that leads to itself fails on the server.
 */
static void look_through(Judge *judge, const Relation *relation, bool changes_rows,
                         Columns *columns)
{
    SqlView *view = NULL;
    for_each(earlier, judge->views)
        if ((*earlier)->relation == relation->known)
            view = *earlier;
    if (!view) {
        view = arena_alloc(judge->arena, sizeof *view);
        view->relation = relation->known;
        list_add(judge->arena, &judge->views, view);
        view->columns = walk_definition(judge, relation, view);
    }
    judge->reaches_catalogue |= view->reaches_catalogue;
    if (view->reaches_catalogue && changes_rows)
        refuse_outright(judge, OPERATION_WRITE, relation->shown,
                        "this view leads to the server's own tables, which no tool may change");
    size_t place = 0;
    for_each(column, view->columns.list) {
        if (column->denial && (view->columns.is_open || place >= columns->list.count))
            object_to(judge, column->denial);
        else if (column->denial)
            columns->list.items[place].denial = column->denial;
        place++;
    }
}

static const json_t *find(Judge *judge, RelationName name)
{
    const char *schema = name.table.schema ?: judge->view ? "pg_catalog" : NULL;
    Catalogue *catalogue = judge->terms->catalogue;
    const json_t *found =
        catalogue ? catalogue_find(catalogue, ASK_RELATION, schema, name.table.name) : json_null();
    if (catalogue && judge->view && !name.table.schema && json_is_null(found))
        found = catalogue_find(catalogue, ASK_RELATION, "pg_temp", name.table.name);
    return json_flag_at(found, "has_more")
               ? catalogue_find(catalogue, ASK_RELATION_IN_FULL, json_text_at(found, "schema"),
                                name.table.name)
               : found;
}

RelationName relation_named(const PgQuery__RangeVar *name)
{
    return (RelationName){{*name->schemaname ? name->schemaname : NULL, name->relname},
                          !name->inh,
                          *name->relpersistence == 't' || equal(name->schemaname, "pg_temp"),
                          name->location};
}

bool relation_is_own(Judge *judge, RelationName name)
{
    return json_flag_at(find(judge, name), "is_own");
}

bool relation_has_own_rows(Judge *judge, RelationName name)
{
    return relation_is_own(judge, name) && !json_string_at(find(judge, name), "definition");
}

bool relation_has_dependants(Judge *judge, RelationName name)
{
    Catalogue *catalogue = judge->terms->catalogue;
    return catalogue && (!relation_is_own(judge, name) &&
                         json_is_true(catalogue_find(catalogue, ASK_DEPENDANTS, name.table.schema,
                                                     name.table.name)));
}

const json_t *relation_namesakes(Judge *judge, RelationName name)
{
    return json_object_get(find(judge, name), "namesakes");
}

static void check_level(Judge *judge, const Relation *relation, RelationUse use, bool is_own)
{
    static const char *const DEEDS[] = {
        [USE_ROWS] = "change the rows of", [USE_SCHEMA] = "alter or drop", [USE_NEW] = "create"};
    if (use != USE_READ && !(use == USE_ROWS && judge->is_only_explained))
        require_level(judge, use == USE_ROWS || is_own ? LEVEL_WRITE : LEVEL_ADMIN, relation->shown,
                      arena_format(judge->arena, "%s %s", DEEDS[use], relation->shown));
}

Columns use_relation(Judge *judge, RelationName name, RelationUse use)
{
    Judgement *judgement = judge->judgement;
    Catalogue *catalogue = judge->terms->catalogue;
    const json_t *found = use == USE_NEW ? json_null() : find(judge, name);
    if (!found) { /* which saves a round */
        list_covers(judge, judge->terms->rules.allow_tables, "", name.table.name);
        return (Columns){.is_open = true, .is_pending = true};
    }
    Relation relation = {json_is_object(found) ? found : NULL, name.table.schema, name.table.name,
                         .is_only = name.is_only && use != USE_SCHEMA,
                         .operation = use == USE_READ ? OPERATION_READ : OPERATION_WRITE};
    relation.may_get_columns = use == USE_SCHEMA && equal(json_text_at(found, "kind"), "r") &&
                               !json_flag_at(found, "is_part") &&
                               json_array_size(json_object_get(found, "relatives"));
    judgement->depends_on_path |=
        catalogue && !name.table.schema && !judge->view &&
        (!relation.known || json_array_size(json_object_get(found, "namesakes")));
    if (catalogue && !relation.known && use <= USE_ROWS) {
        note_mistake(judge, "42P01", name.location, "relation \"%s\" does not exist",
                     qualified(judge, relation.schema, relation.name));
        return (Columns){.is_open = true};
    }
    if (catalogue && !relation.known && !relation.schema && !name.is_temporary)
        relation.schema = json_string_value(catalogue_find(catalogue, ASK_FIRST_SCHEMA, NULL, ""));
    bool is_own = relation.known ? json_flag_at(found, "is_own")
                                 : catalogue && (name.is_temporary ||
                                                 starts_with(relation.schema ?: "", "pg_temp"));
    relation.schema = is_own           ? "pg_temp"
                      : relation.known ? json_text_at(found, "schema")
                                       : relation.schema;
    relation.shown = qualified(judge, relation.schema, relation.name);
    if (!judge->view || !judge->terms->is_learning) /* a view's entry covers what it reads */
        note_object(judge, relation.operation, relation.shown);
    size_t index;
    const json_t *other; /* which a statement may have meant when it was prepared */
    json_array_foreach(
        is_own && !name.table.schema && !judge->view ? json_object_get(found, "namesakes") : NULL,
        index, other)
        if (use <= USE_ROWS && !starts_with(json_string_value(other) ?: "", "pg_temp"))
            note_object(judge, relation.operation,
                        qualified(judge, json_string_value(other), relation.name));
    if (!is_own)
        check_denied(judge, &relation);
    check_level(judge, &relation, use, is_own);
    if (!is_own && is_system(judge, &relation)) {
        check_catalogue(judge, &relation);
        judge->reaches_catalogue = true;
    } else if (!is_own) {
        check_allowed(judge, &relation);
        list_add(judge->arena, &judgement->tables, name.table);
    }
    size_t work = json_array_size(json_object_get(found, "columns")) + 1;
    if (!spend(judge,
               work * (STEPS_FOR_COLUMN + json_array_size(json_object_get(found, "relatives")))))
        return (Columns){0};
    Columns columns = columns_of(judge, &relation);
    if (json_string_at(found, "definition") && (is_own || !is_system(judge, &relation)))
        look_through(judge, &relation, use == USE_ROWS && equal(json_text_at(found, "kind"), "v"),
                     &columns);
    explain_denials(judge, &relation, columns);
    return columns;
}
