/* Applies a schema to a call's arguments, or to a tool's output. */
#include "base/fold.h"
#include "policy/schema/check.h"

enum {
    DEEPEST_WALK = 1024,
    DEFAULT_COST = 50, /* in steps, so that a long list of empty objects cannot fill the memory */
};

typedef struct Walk Walk;
typedef void Visit(Walk *walk, const Subschema *schema, const Rule *properties, json_t *object);

struct Walk {
    Visit *visit;
    Budget budget;
    const Part *misspelt;
};

static bool is_within_limit(const Budget *budget, const Schema *schema, Error *error)
{
    return budget->work >= 0 ||
           fail_at(error, REASON_SCHEMA_MISMATCH, schema->line,
                   "checking the arguments against the schema passed the match limit; send "
                   "shorter or fewer values, or simplify the schema's patterns");
}

bool schema_accepts(const Schema *schema, const json_t *instance, Texts redacted, Error *error)
{
    Budget budget = {WORK_LIMIT, .redacted = redacted};
    SCOPED_JSON json_t *normal = value_normal(instance);
    bool is_accepted = check_also(&(Check){&budget, error, .value = normal}, schema->rules);
    return is_within_limit(&budget, schema, error) && is_accepted;
}

bool schema_judges_items_alone(const Schema *schema)
{
    for_each(rule, schema->rules->rules)
        if (rule->keyword->holds && rule->keyword->holds != items_fit &&
            !(rule->keyword->holds == has_type &&
              equal(json_string_value(rule->operand) ?: "", "array")))
            return false;
    return !schema->rules->is_false;
}

bool schema_accepts_piece(Piece *piece, const json_t *value, Error *error)
{
    Budget budget = {piece->work, .piece = piece};
    SCOPED_JSON json_t *normal = value_normal(value);
    const Check whole = {&budget, error, piece->schema->rules, normal};
    const Check item = check_member(&whole, NULL, piece->index, normal);
    const Rule *items = subschema_rule(whole.schema, "items");
    bool is_accepted = piece->kind != PIECE_ITEM
                           ? check_also(&whole, whole.schema)
                           : !items || check_also(&item, items->parts.items->schema);
    piece->work = budget.work;
    if (budget.work >= 0)
        return is_accepted;
    return fail_at(error, REASON_OUTPUT_MISMATCH, piece->schema->line,
                   "checking the output passed the match limit");
}

static Visit drop_nulls;
static void walk_value(Walk *walk, const Subschema *schema, json_t *value);

static bool fits(Walk *walk, const Subschema *schema, const json_t *value)
{
    SCOPED_JSON json_t *normal = value_normal(value);
    return check_also(&(Check){&walk->budget, .value = normal}, schema);
}

/* The first that the value fits, or would without its nulls; or NULL. */
static const Subschema *form_of(Walk *walk, const Rule *forms, const json_t *value)
{
    for_each(form, forms->parts)
        if (fits(walk, form->schema, value))
            return form->schema;
    for (size_t i = 0; walk->visit == drop_nulls && i < forms->parts.count; i++) {
        SCOPED_JSON json_t *copy = json_deep_copy(value);
        walk_value(walk, forms->parts.items[i].schema, copy);
        if (fits(walk, forms->parts.items[i].schema, copy))
            return forms->parts.items[i].schema;
    }
    return NULL;
}

static bool has_null(json_t *object)
{
    const char *name;
    json_t *member;
    json_object_foreach(object, name, member)
        if (json_is_null(member))
            return true;
    return false;
}

/* An API that is given the forms' properties as one object sends null for those of the others. */
static void drop_nulls_of_other_forms(Walk *walk, const Rule *forms, json_t *value)
{
    SCOPED_JSON json_t *copy = json_deep_copy(value);
    for_each(form, forms->parts) {
        const Rule *properties = subschema_rule(form->schema, "properties");
        for (size_t i = 0; properties && i < properties->parts.count; i++) {
            const Part *part = &properties->parts.items[i];
            if (json_is_null(json_object_get(copy, part->name)) &&
                !fits(walk, part->schema, json_null()))
                json_object_del(copy, part->name);
        }
    }
    const char *name;
    json_t *member;
    void *next;
    if (form_of(walk, forms, copy))
        json_object_foreach_safe(value, next, name, member) if (!json_object_get(copy, name))
            json_object_del(value, name);
}

static void walk_rule(Walk *walk, const Subschema *schema, const Rule *rule, json_t *value)
{
    Test *test = rule->keyword->holds;
    if (test == fits_all) {
        for_each(part, rule->parts)
            walk_value(walk, part->schema, value);
    } else if (test == fits_any || test == fits_one) {
        if (walk->visit == drop_nulls && has_null(value))
            drop_nulls_of_other_forms(walk, rule, value);
        walk_value(walk, form_of(walk, rule, value), value);
    } else if (test == prefix_items_fit) {
        for (size_t i = 0; i < rule->parts.count; i++)
            walk_value(walk, rule->parts.items[i].schema, json_array_get(value, i));
    } else if (test == items_fit) {
        const Rule *prefix = subschema_rule(schema, "prefixItems");
        for (size_t i = prefix ? prefix->parts.count : 0; i < json_array_size(value); i++)
            walk_value(walk, rule->parts.items->schema, json_array_get(value, i));
    } else if (equal(rule->keyword->name, "properties") && json_is_object(value)) {
        for_each(part, rule->parts)
            walk_value(walk, part->schema, json_object_get(value, part->name));
        walk->visit(walk, schema, rule, value);
    }
}

static void walk_value(Walk *walk, const Subschema *schema, json_t *value)
{
    Budget *budget = &walk->budget;
    budget->work = budget->depth > DEEPEST_WALK ? -1 : budget->work - 1;
    if (!schema || budget->work < 0 || !(json_is_object(value) || json_is_array(value)))
        return;
    budget->depth++;
    for_each(rule, schema->rules)
        walk_rule(walk, schema, rule, value);
    budget->depth--;
}

static bool walk_arguments(Walk *walk, const Schema *schema, json_t *arguments, Error *error)
{
    walk->budget.work = WORK_LIMIT;
    walk_value(walk, schema->rules, arguments);
    return is_within_limit(&walk->budget, schema, error);
}

static bool is_required(const Subschema *schema, const char *name)
{
    const Rule *required = subschema_rule(schema, "required");
    for (size_t i = 0; required && i < json_array_size(required->operand); i++)
        if (equal(json_string_value(json_array_get(required->operand, i)), name))
            return true;
    return false;
}

static void drop_nulls(Walk *walk, const Subschema *schema, const Rule *properties, json_t *object)
{
    for_each(part, properties->parts)
        if (json_is_null(json_object_get(object, part->name)) && !is_required(schema, part->name) &&
            !fits(walk, part->schema, json_null()))
            json_object_del(object, part->name);
}

bool schema_drop_nulls(const Schema *schema, json_t *arguments, Error *error)
{
    return walk_arguments(&(Walk){drop_nulls}, schema, arguments, error);
}

/* Its own, or that of a schema which it refers to; or NULL. A schema that has failed to load may
 * have references that lead nowhere, or in a loop. */
static const json_t *default_of(const Subschema *schema, int64_t *work)
{
    if (!schema)
        return NULL;
    const Rule *own = subschema_rule(schema, "default");
    const json_t *found = own ? own->operand : NULL;
    for_each(rule, schema->rules)
        for_each(part, rule->parts)
            if (!found && rule->keyword->holds == fits_all && --*work >= 0)
                found = default_of(part->schema, work);
    return found;
}

bool schema_has_default(const Schema *schema, const char *name)
{
    const Rule *properties = schema->rules ? subschema_rule(schema->rules, "properties") : NULL;
    const json_t *value =
        properties ? default_of(rule_part(properties, name), &(int64_t){DEEPEST_WALK}) : NULL;
    return value && !json_is_null(value);
}

static void add_defaults(Walk *walk, const Subschema *schema, const Rule *properties,
                         json_t *object)
{
    (void)schema;
    for_each(part, properties->parts) {
        const json_t *value = json_object_get(object, part->name)
                                  ? NULL
                                  : default_of(part->schema, &walk->budget.work);
        walk->budget.work -= value ? DEFAULT_COST : 0;
        if (value && !json_is_null(value))
            json_object_set_new(object, part->name, json_deep_copy(value));
    }
}

bool schema_add_defaults(const Schema *schema, json_t *arguments, Error *error)
{
    return walk_arguments(&(Walk){add_defaults}, schema, arguments, error);
}

static void find_misspelt(Walk *walk, const Subschema *schema, const Rule *properties,
                          json_t *object)
{
    (void)schema;
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        if (json_object_get(properties->operand, name) ||
            (walk->budget.work -= (int64_t)properties->parts.count) < 0)
            continue;
        for_each(part, properties->parts)
            walk->misspelt = names_alike(part->name, name) ? part : walk->misspelt;
    }
}

bool schema_check_spelling(const Schema *schema, json_t *arguments, Error *error)
{
    Walk walk = {find_misspelt};
    return walk_arguments(&walk, schema, arguments, error) &&
           (!walk.misspelt ||
            fail_at(error, REASON_SCHEMA_MISMATCH, walk.misspelt->schema->line,
                    "a key of the arguments is another spelling of `%.200s`, and the tool may take "
                    "it for that; give it once, spelt just so",
                    walk.misspelt->name));
}
