/* Checks a call's arguments, or a tool's output. */
#include "policy/schema/check.h"

bool schema_accepts(const Schema *schema, const json_t *instance, Texts redacted, Error *error)
{
    Budget budget = {WORK_LIMIT, .redacted = redacted};
    SCOPED_JSON json_t *normal = value_normal(instance);
    bool fits = check_also(&(Check){&budget, error, .value = normal}, schema->rules);
    if (budget.work >= 0)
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
    Budget budget = {piece->work, .piece = piece};
    SCOPED_JSON json_t *normal = value_normal(value);
    const Check whole = {&budget, error, piece->schema->rules, normal};
    const Check item = check_member(&whole, NULL, piece->index, normal);
    const Rule *items = subschema_rule(whole.schema, "items");
    bool fits = piece->kind != PIECE_ITEM ? check_also(&whole, whole.schema)
                                          : !items || check_also(&item, items->parts.items->schema);
    piece->work = budget.work;
    if (budget.work >= 0)
        return fits;
    return fail_at(error, REASON_OUTPUT_MISMATCH, piece->schema->line,
                   "checking the output passed the match limit");
}
