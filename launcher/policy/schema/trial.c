/* The table of keywords, and the walk that tries each rule. */
#include "policy/schema/trial.h"

enum {
    DEEPEST_TRIAL = 1024
};

const Keyword KEYWORDS[] = {
    {"type", TAKES_TYPES, ABOUT_ANY, has_type},
    {"const", TAKES_ANYTHING, ABOUT_ANY, is_const},
    {"enum", TAKES_LIST, ABOUT_ANY, is_in_enum},

    {"minimum", TAKES_NUMBER, ABOUT_NUMBER, is_within_bound},
    {"maximum", TAKES_NUMBER, ABOUT_NUMBER, is_within_bound},
    {"exclusiveMinimum", TAKES_NUMBER, ABOUT_NUMBER, is_within_bound},
    {"exclusiveMaximum", TAKES_NUMBER, ABOUT_NUMBER, is_within_bound},
    {"multipleOf", TAKES_DIVISOR, ABOUT_NUMBER, is_multiple},

    {"minLength", TAKES_COUNT, ABOUT_STRING, has_size},
    {"maxLength", TAKES_COUNT, ABOUT_STRING, has_size},
    {"format", TAKES_FORMAT, ABOUT_ANY, has_format},
    {"pattern", TAKES_PATTERN, ABOUT_STRING, has_pattern},

    {"minItems", TAKES_COUNT, ABOUT_ARRAY, has_size},
    {"maxItems", TAKES_COUNT, ABOUT_ARRAY, has_size},
    {"prefixItems", TAKES_SCHEMA_LIST, ABOUT_ARRAY, prefix_items_fit},
    {"items", TAKES_SCHEMA, ABOUT_ARRAY, items_fit},
    {"contains", TAKES_SCHEMA, ABOUT_ARRAY, has_contained},
    {"minContains", TAKES_COUNT},
    {"maxContains", TAKES_COUNT},
    {"uniqueItems", TAKES_FLAG, ABOUT_ARRAY, has_unique_items},

    {"minProperties", TAKES_COUNT, ABOUT_OBJECT, has_size},
    {"maxProperties", TAKES_COUNT, ABOUT_OBJECT, has_size},
    {"required", TAKES_NAMES, ABOUT_OBJECT, has_required},
    {"dependentRequired", TAKES_NAMED_NAMES, ABOUT_OBJECT, has_dependents},
    {"propertyNames", TAKES_SCHEMA, ABOUT_OBJECT, names_fit},
    {"properties", TAKES_NAMED_SCHEMAS, ABOUT_OBJECT, members_fit},
    {"patternProperties", TAKES_PATTERNED_SCHEMAS, ABOUT_OBJECT, members_fit},
    {"additionalProperties", TAKES_SCHEMA, ABOUT_OBJECT, members_fit},

    {"$ref", TAKES_REFERENCE, ABOUT_SAME, fits_all},
    {"allOf", TAKES_SCHEMA_LIST, ABOUT_SAME, fits_all},
    {"anyOf", TAKES_SCHEMA_LIST, ABOUT_SAME, fits_any},
    {"oneOf", TAKES_SCHEMA_LIST, ABOUT_SAME, fits_one},
    {"not", TAKES_SCHEMA, ABOUT_SAME, fits_not},
    {"if", TAKES_SCHEMA, ABOUT_SAME, fits_condition},
    {"then", TAKES_SCHEMA, ABOUT_SAME},
    {"else", TAKES_SCHEMA, ABOUT_SAME},
    {"dependentSchemas", TAKES_NAMED_SCHEMAS, ABOUT_SAME, fits_dependent_schemas},

    /* After all that can evaluate a member. */
    {"unevaluatedItems", TAKES_SCHEMA, ABOUT_ARRAY, rest_fits},
    {"unevaluatedProperties", TAKES_SCHEMA, ABOUT_OBJECT, rest_fits},

    {"$schema", TAKES_TEXT},
    {"$id", TAKES_TEXT},
    {"$anchor", TAKES_ANCHOR},
    {"$defs", TAKES_NAMED_SCHEMAS},
    {"definitions", TAKES_NAMED_SCHEMAS},
    {"$comment"},
    {"title"},
    {"description"},
    {"default"},
    {"examples"},
    {"deprecated"},
    {"readOnly"},
    {"writeOnly"},
    {"contentEncoding"},
    {"contentMediaType"},
    {"contentSchema"},

    /* The notes of OpenAPI, of generators and of editors. */
    {"id", TAKES_TEXT},
    {"example"},
    {"discriminator"},
    {"externalDocs"},
    {"xml"},
    {"propertyOrdering"},
    {"enumNames"},
    {"enumDescriptions"},
    {"markdownDescription"},
    {"markdownEnumDescriptions"},
    {"deprecationMessage"},
    {"errorMessage"},
    {0},
};

const Keyword *keyword_named(const char *name)
{
    for (const Keyword *keyword = KEYWORDS; keyword->name; keyword++)
        if (strcasecmp(keyword->name, name) == 0)
            return keyword;
    return NULL;
}

const Rule *subschema_rule(const Subschema *schema, const char *keyword)
{
    for_each(rule, schema->rules)
        if (equal(rule->keyword->name, keyword))
            return rule;
    return NULL;
}

/* A part without a name goes by its number. */
const Subschema *rule_part(const Rule *rule, const char *name)
{
    char *end;
    size_t number = strtoul(name, &end, 10);
    for_each(part, rule->parts)
        if (part->name ? equal(part->name, name)
                       : *name && !*end && number == (size_t)(part - rule->parts.items))
            return part->schema;
    return NULL;
}

static bool is_redacted(const Trial *trial)
{
    return trial && ((trial->name && texts_contain(trial->effort->redacted, trial->name)) ||
                     is_redacted(trial->parent));
}

/* Output and redacted arguments may hold data in their names too, so only those that the schema has
 * are shown. */
static const char *name_of(const Trial *trial)
{
    if (!trial->value || !(trial->effort->piece || is_redacted(trial->parent)))
        return trial->name;
    const Rule *properties = subschema_rule(trial->parent->schema, "properties");
    return properties && rule_part(properties, trial->name) ? trial->name : "*";
}

static const char *place_of(Arena *arena, const Trial *trial)
{
    if (!trial->parent)
        return "";
    const char *above = place_of(arena, trial->parent);
    return trial->name ? arena_format(arena, "%s%s%.100s", above, *above ? "." : "", name_of(trial))
                       : arena_format(arena, "%s[%zu]", above, trial->index);
}

static const char *place_in_output(Arena *arena, const Trial *trial)
{
    const Piece *piece = trial->effort->piece;
    const char *whole = piece->kind == PIECE_LINE
                            ? arena_format(arena, "row %zu of the output", piece->index + 1)
                            : "the output";
    return trial->parent
               ? arena_format(arena, "%s`%.300s` in %s", trial->is_of_name ? "the name of " : "",
                              place_of(arena, trial), whole)
               : whole;
}

bool trial_fail(const Trial *trial, int line, const char *format, ...)
{
    if (!trial->fault)
        return false;
    SCOPED(arena_free) Arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    const char *rest = arena_vformat(&arena, format, arguments);
    va_end(arguments);
    if (trial->effort->piece)
        return fail_at(trial->fault, REASON_OUTPUT_MISMATCH, line, "%s %s",
                       place_in_output(&arena, trial), rest);
    if (!trial->parent)
        return fail_at(trial->fault, REASON_SCHEMA_MISMATCH, line, "the arguments %s", rest);
    return fail_at(trial->fault, REASON_SCHEMA_MISMATCH, line, "the %sargument `%.300s` %s",
                   trial->is_of_name ? "name of the " : "", place_of(&arena, trial), rest);
}

static bool concerns(About about, const json_t *value)
{
    return about == ABOUT_NUMBER   ? json_is_number(value)
           : about == ABOUT_STRING ? json_is_string(value)
           : about == ABOUT_ARRAY  ? json_is_array(value)
                                   : about != ABOUT_OBJECT || json_is_object(value);
}

static bool rules_hold(Trial *trial)
{
    if (trial->schema->is_false)
        return trial_fail(trial, trial->schema->line, "must be left out");
    for_each(rule, trial->schema->rules)
        if (rule->keyword->holds && concerns(rule->keyword->about, trial->value) &&
            (--trial->effort->work < 0 || !rule->keyword->holds(trial, rule)))
            return false;
    return true;
}

/* Only a schema that fits has evaluated anything. */
bool trial_also(const Trial *trial, const Subschema *schema)
{
    Effort *effort = trial->effort;
    bool tracks = trial->evaluated || schema->tracks_members;
    size_t members = tracks ? json_array_size(trial->value) + json_object_size(trial->value) : 0;
    effort->work = effort->depth > DEEPEST_TRIAL ? -1 : effort->work - 1 - (int64_t)members / 8;
    if (effort->work < 0)
        return false;
    SCOPED_MEMORY bool *evaluated = tracks ? allocate(members) : NULL;
    Trial inner = *trial;
    inner.schema = schema;
    inner.evaluated = evaluated;
    effort->depth++;
    bool fits = rules_hold(&inner);
    effort->depth--;
    for (size_t i = 0; fits && trial->evaluated && evaluated && i < members; i++)
        trial->evaluated[i] |= evaluated[i];
    return fits;
}

bool trial_quietly(const Trial *trial, const Subschema *schema)
{
    Trial quiet = *trial;
    quiet.fault = NULL;
    return trial_also(&quiet, schema);
}

Trial trial_member(const Trial *trial, const char *name, size_t index, const json_t *value)
{
    return (Trial){trial->effort,   trial->fault, .value = value,
                   .parent = trial, .name = name, .index = index};
}

bool schema_accepts(const Schema *schema, const json_t *instance, Texts redacted, Error *error)
{
    Effort effort = {WORK_LIMIT, .redacted = redacted};
    SCOPED_JSON json_t *normal = value_normal(instance);
    bool fits = trial_also(&(Trial){&effort, error, .value = normal}, schema->rules);
    if (effort.work >= 0)
        return fits;
    return fail_at(error, REASON_SCHEMA_MISMATCH, schema->line,
                   "checking the arguments against the schema passed the match limit; send "
                   "shorter or fewer values, or simplify the schema's patterns");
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
    Effort effort = {piece->work, .piece = piece};
    SCOPED_JSON json_t *normal = value_normal(value);
    const Trial whole = {&effort, error, piece->schema->rules, normal};
    const Trial item = trial_member(&whole, NULL, piece->index, normal);
    const Rule *items = subschema_rule(whole.schema, "items");
    bool fits = piece->kind != PIECE_ITEM ? trial_also(&whole, whole.schema)
                                          : !items || trial_also(&item, items->parts.items->schema);
    piece->work = effort.work;
    if (effort.work >= 0)
        return fits;
    return fail_at(error, REASON_OUTPUT_MISMATCH, piece->schema->line,
                   "checking the output passed the match limit");
}
