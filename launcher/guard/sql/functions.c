#include "guard/sql/functions.h"

#include "guard/sql/harmless.h"

enum {
    STEPS_FOR_FUNCTION = 10,
};

static const char *shown_name(Judge *judge, const char *schema, const char *name)
{
    return arena_format(judge->arena, "%s%s%s()", schema ?: "", schema ? "." : "", name);
}

static Objection refusal_of(Judge *judge, const char *schema, const char *name, bool may_write)
{
    Arena *arena = judge->arena;
    Texts allowed = judge->terms->rules.allow_functions;
    const char *object = shown_name(judge, schema, name);
    return (Objection){
        SQLSTATE_REFUSED,
        arena_format(arena,
                     "permission denied for function %s: this tool may call the built-in functions "
                     "that read no table or file%s%s",
                     object, allowed.count ? ", and " : "",
                     allowed.count ? texts_join(arena, allowed) : ""),
        arena_format(
            arena,
            "Reach cannot see what a function does; if the tool may have all that this one "
            "reads and changes, add %.*s to allow_functions of %s",
            (int)strlen(object) - 2, object, judge->terms->owner),
        may_write && !equal(schema ?: "", "pg_catalog") ? OPERATION_WRITE : OPERATION_READ,
        object,
        allowed.line};
}

static bool is_volatile(const json_t *function)
{
    return equal(json_text_at(function, "volatility"), "v");
}

static bool is_harmless(const json_t *function)
{
    const char *name = json_text_at(function, "name");
    bool is_immutable = equal(json_text_at(function, "volatility"), "i");
    if (json_flag_at(function, "is_builtin"))
        return is_immutable || name_is_listed(HARMLESS_FUNCTIONS, name);
    return json_flag_at(function, "is_of_extension") &&
           (is_immutable || name_is_listed(EXTENSION_FUNCTIONS, name));
}

/* Where nothing is denied, what a view's author has it read is theirs to decide. */
static bool is_trusted(Judge *judge, const json_t *function)
{
    const SqlTerms *terms = judge->terms;
    const char *schema = json_text_at(function, "schema");
    const char *name = json_text_at(function, "name");
    bool is_builtin = json_flag_at(function, "is_builtin");
    judge->makes_json |= is_builtin && name_is_listed(JSON_MAKERS, name);
    if (is_harmless(function) ||
        (is_builtin && terms->level > LEVEL_READ && name_is_listed(WRITING_FUNCTIONS, name)) ||
        (judge->view && !is_builtin && !is_volatile(function) && !terms->rules.deny_tables.count &&
         !terms->rules.deny_columns.count))
        return true;
    bool is_allowed = terms->is_learning || (!is_builtin && may_run_any_code(judge)) ||
                      (is_builtin ? list_names(terms->rules.allow_functions, schema, name, true)
                                  : list_covers(judge, terms->rules.allow_functions, schema, name));
    if (!is_allowed)
        return false;
    bool may_write = !is_builtin && is_volatile(function) && terms->level > LEVEL_READ;
    note_object(judge, may_write ? OPERATION_WRITE : OPERATION_READ,
                shown_name(judge, schema, name));
    if (may_write && !judge->is_only_planned)
        judge->judgement->effects.change = CHANGE_MEASURED;
    return true;
}

static Objection refusal_for(Judge *judge, const json_t *function)
{
    const char *name = json_text_at(function, "name");
    if (!json_flag_at(function, "is_builtin") || !name_is_listed(WRITING_FUNCTIONS, name))
        return refusal_of(judge, json_text_at(function, "schema"), name, is_volatile(function));
    Judgement judgement = {0};
    Judge apart = {judge->arena, judge->terms, &judgement};
    require_level(&apart, LEVEL_WRITE, shown_name(judge, "pg_catalog", name),
                  arena_format(judge->arena, "call %s()", name));
    return judgement.objection;
}

/* The catalogue has what a view's author meant, so there is no need to ask. */
static void suspect(Judge *judge, const json_t *function, const char *mark_key)
{
    Suspect one = {(uint32_t)json_count_at(function, mark_key), refusal_for(judge, function)};
    one.is_operator = one.mark != json_count_at(function, "oid");
    bool is_used = one.mark < FIRST_USER_OID && equal(mark_key, "oid");
    size_t index;
    const json_t *used;
    json_array_foreach(judge->uses, index, used)
        is_used |= json_integer_value(used) == one.mark;
    if (!judge->view)
        list_add(judge->arena, &judge->judgement->suspects, one);
    else if (is_used)
        object_to(judge, &one.objection);
}

static bool takes(const json_t *function, size_t least, size_t most)
{
    return json_count_at(function, "least") <= most && least <= json_count_at(function, "most");
}

/* The server drops an argument that is a parameter of the type void, which is how JDBC marks a
 * result. A cast, in any of its three spellings, may leave a parameter as it is. */
static bool may_be_dropped(const SqlNode *argument)
{
    if (AS(argument, type_cast, TYPE_CAST))
        return may_be_dropped(argument->type_cast->arg);
    if (AS(argument, a_indirection, A_INDIRECTION))
        return may_be_dropped(argument->a_indirection->arg);
    if (AS(argument, func_call, FUNC_CALL))
        return argument->func_call->n_args && may_be_dropped(argument->func_call->args[0]);
    return AS(argument, param_ref, PARAM_REF);
}

static void use_by_name(Judge *judge, const char *schema, const char *name)
{
    const SqlTerms *terms = judge->terms;
    bool is_builtin = equal(schema ?: "pg_catalog", "pg_catalog");
    if (list_covers(judge, terms->rules.allow_functions, schema, name) ||
        (is_builtin &&
         (name_is_listed(HARMLESS_FUNCTIONS, name) || name_is_listed(EXTENSION_FUNCTIONS, name) ||
          (terms->is_portable && name_is_listed(OTHER_FUNCTIONS, name)))))
        return;
    Objection refusal = refusal_of(judge, schema, name, false);
    if (is_builtin && name_is_listed(WRITING_FUNCTIONS, name))
        require_level(judge, LEVEL_WRITE, refusal.object,
                      arena_format(judge->arena, "call %s()", name));
    else
        object_to(judge, &refusal);
}

/* Which of several with one name is meant depends on types, which only the server knows. A name
 * that has none may be a type's, or syntax of a newer server. */
void use_function(Judge *judge, const PgQuery__FuncCall *call, bool is_checked)
{
    SqlNodes names = NODES(call, funcname);
    size_t most = call->n_args + (call->agg_within_group ? call->n_agg_order : 0);
    size_t least = most;
    for_each(argument, NODES(call, args))
        least -= may_be_dropped(*argument);
    Catalogue *catalogue = judge->terms->catalogue;
    const char *name = name_from_end(names, 0);
    const char *schema = name_from_end(names, 1) ?: judge->view ? "pg_catalog" : NULL;
    if (!catalogue) {
        if (!is_checked)
            use_by_name(judge, schema, name);
        return;
    }
    const json_t *functions = catalogue_find(catalogue, ASK_FUNCTIONS, NULL, name);
    if (!functions || !spend(judge, STEPS_FOR_FUNCTION * (json_array_size(functions) + 1)))
        return;
    LIST(const json_t *) refused = {0};
    size_t index, fitting = 0;
    const json_t *function;
    json_array_foreach(functions, index, function) {
        if (!takes(function, least, most) || (schema && !equal(schema, "pg_temp") &&
                                              !equal(json_text_at(function, "schema"), schema)))
            continue;
        fitting++;
        if (!(is_checked && json_flag_at(function, "is_builtin")) && !is_trusted(judge, function))
            list_add(judge->arena, &refused, function);
    }
    for_each(each, refused) {
        Objection refusal = refusal_for(judge, *each);
        if (refused.count == fitting)
            object_to(judge, &refusal);
        else
            suspect(judge, *each, "oid");
    }
    if (fitting && name_is_listed(WRITING_FUNCTIONS, name))
        note_object(judge, OPERATION_WRITE, NULL);
    bool is_listed = name_is_listed(HARMLESS_FUNCTIONS, name);
    bool may_be_cast = least <= 1 && most >= 1;
    if (may_be_cast && !(fitting && is_listed))
        use_type(judge, name);
    if (!fitting && !is_listed &&
        (!may_be_cast || json_is_null(catalogue_find(catalogue, ASK_TYPE, NULL, name))))
        note_mistake(judge, "42883", call->location,
                     "function %s with %zu argument%s does not exist", name, most,
                     most == 1 ? "" : "s");
}

bool use_field(Judge *judge, const char *name)
{
    Catalogue *catalogue = judge->terms->catalogue;
    if (!catalogue || judge->view)
        return !catalogue && name_is_listed(ROW_FUNCTIONS, name);
    bool takes_row = false;
    size_t index;
    const json_t *function;
    json_array_foreach(catalogue_find(catalogue, ASK_FUNCTIONS, NULL, name), index, function) {
        if (!takes(function, 1, 1))
            continue;
        takes_row |= json_flag_at(function, "takes_row");
        if (!is_trusted(judge, function))
            suspect(judge, function, "oid");
    }
    use_type(judge, name);
    return takes_row || json_is_true(catalogue_find(catalogue, ASK_ROW_CAST, NULL, name));
}

void use_type(Judge *judge, const char *name)
{
    Catalogue *catalogue = judge->terms->catalogue;
    size_t index;
    const json_t *function;
    json_array_foreach(catalogue && !judge->view ? catalogue_find(catalogue, ASK_TYPE, NULL, name)
                                                 : NULL,
                       index, function) {
        if (is_trusted(judge, function))
            continue;
        Objection refusal = refusal_for(judge, function);
        refusal.hint =
            arena_format(judge->arena, "the check of a domain calls it. %s", refusal.hint);
        object_to(judge, &refusal);
    }
}

void use_operators(Judge *judge)
{
    Catalogue *catalogue = judge->terms->catalogue;
    if (!catalogue || !judge->evaluates || may_run_any_code(judge))
        return;
    size_t index;
    const json_t *function;
    json_array_foreach(catalogue_find(catalogue, ASK_OPERATORS, NULL, ""), index, function) {
        const char *sign = json_string_at(function, "sign");
        bool is_unseen = judge->makes_json && json_flag_at(function, "gives_json");
        if ((sign && !is_unseen && !strings_contain(judge->signs, sign)) ||
            is_trusted(judge, function))
            continue;
        Objection refusal = refusal_for(judge, function);
        if (is_unseen)
            object_to(judge, &refusal);
        else
            suspect(judge, function, "mark");
    }
}
