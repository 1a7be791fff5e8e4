#include "guard/sql/settings.h"

#include "guard/sql/harmless.h"
#include "guard/sql/relations.h"

/* pg_dump's own way to set what an older server may not have. */
#define DUMP_SETTING                                                                               \
    "SELECT set_config(name, 'view, foreign-table', false) FROM pg_settings WHERE name = "         \
    "'restrict_nonsystem_relation_kind'"

static bool is_allowed(Judge *judge, const char *name)
{
    if (name_is_listed(OPEN_SETTINGS, name))
        return true;
    if (judge->terms->is_learning)
        note_object(judge, OPERATION_READ, arena_format(judge->arena, "SET %s", name));
    return judge->terms->is_learning || rules_allow_setting(&judge->terms->rules, name);
}

static void refuse_setting(Judge *judge, const char *verb, const char *name)
{
    Arena *arena = judge->arena;
    Texts allowed = judge->terms->rules.allow_settings;
    object_to(judge,
              &(Objection){
                  SQLSTATE_REFUSED,
                  arena_format(arena,
                               "permission denied for the setting %s: this tool may use "
                               "those for formats, timeouts, the search path and the "
                               "planner%s%s",
                               name, allowed.count ? ", and " : "",
                               allowed.count ? texts_join(arena, allowed) : ""),
                  arena_format(arena, "add %s to allow_settings of %s", name, judge->terms->owner),
                  equal(verb, "SET") ? OPERATION_WRITE : OPERATION_READ,
                  arena_format(arena, "%s %s", verb, name), allowed.line});
}

void refuse_read_write(Judge *judge)
{
    require_level(judge, LEVEL_WRITE, "SET transaction_read_only",
                  "leave the read-only transaction");
}

void change_setting(Judge *judge, const char *name, const char *value)
{
    name = in_lower_case(judge->arena, name);
    judge->judgement->depends_on_values = true;
    if (ends_with(name, "transaction_read_only") &&
        !strings_contain(NAMES("on", "true", "yes", "1", "t", "y"),
                         in_lower_case(judge->arena, value ?: "")))
        refuse_read_write(judge);
    if (!is_allowed(judge, name))
        refuse_setting(judge, "SET", name);
}

/* One with a dot is an application's own, and may be its secret. Any other is as open as the view
 * that lists them all. */
static void read_setting(Judge *judge, const char *name)
{
    name = in_lower_case(judge->arena, name);
    judge->judgement->depends_on_values = true;
    if (judge->view || name_is_listed(SHOWN_SETTINGS, name) ||
        (strchr(name, '.') ? is_allowed(judge, name)
                           : name_is_listed(OPEN_SETTINGS, name) ||
                                 rules_allow_setting(&judge->terms->rules, name)))
        return;
    if (strchr(name, '.') || !judge->terms->catalogue)
        refuse_setting(judge, "SHOW", name);
    else
        use_relation(judge, (RelationName){{"pg_catalog", "pg_settings"}}, USE_READ);
}

bool use_setting_function(Judge *judge, const PgQuery__FuncCall *call)
{
    const char *function = name_from_end(NODES(call, funcname), 0);
    bool changes = equal(function, "set_config");
    if ((!changes && !equal(function, "current_setting")) || !call->n_args ||
        (changes && (call->n_args != 3 || !judge->terms->catalogue)))
        return false;
    const char *name = equal(judge->text, DUMP_SETTING)
                           ? "restrict_nonsystem_relation_kind"
                           : node_constant(judge->arena, call->args[0]);
    if (!name && (judge->view || judge->terms->is_learning ||
                  list_names(judge->terms->rules.allow_functions, "pg_catalog", function, true)))
        return false;
    if (!name)
        refuse_outright(judge, changes ? OPERATION_WRITE : OPERATION_READ,
                        arena_format(judge->arena, "pg_catalog.%s()", function),
                        "write the setting's name as a constant, and not as a parameter");
    else if (changes && !judge->is_in_query) /* the server has yet to read the names */
        refuse_outright(judge, OPERATION_WRITE, "pg_catalog.set_config()", "call it in a query");
    else if (changes)
        change_setting(judge, name, node_constant(judge->arena, call->args[1]));
    else
        read_setting(judge, name);
    return true;
}

bool modes_ask_to_write(Judge *judge, SqlNodes modes)
{
    for_each(node, modes) {
        const PgQuery__DefElem *mode = AS(*node, def_elem, DEF_ELEM);
        if (mode && equal(mode->defname, "transaction_read_only") &&
            !equal(node_constant(judge->arena, mode->arg) ?: "", "1"))
            return true;
    }
    return false;
}

/* To reset a setting gives what the connection has started with, but for the one that follows the
 * transaction. */
void judge_set(Judge *judge, const void *node)
{
    const PgQuery__VariableSetStmt *set = node;
    if (set->kind == PG_QUERY__VARIABLE_SET_KIND__VAR_SET_MULTI) {
        if (modes_ask_to_write(judge, NODES(set, args)))
            refuse_read_write(judge);
    } else if (set->kind == PG_QUERY__VARIABLE_SET_KIND__VAR_SET_VALUE) {
        change_setting(judge, set->name, node_constant(judge->arena, set->args[0]));
    } else if (strcasecmp(set->name, "transaction_read_only") == 0) {
        refuse_read_write(judge);
    }
}

void judge_show(Judge *judge, const void *node)
{
    read_setting(judge, ((const PgQuery__VariableShowStmt *)node)->name);
}
