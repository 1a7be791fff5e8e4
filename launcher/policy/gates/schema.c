/* The arguments have the shape that the tool declares. */
#include "policy/schema/schema.h"
#include "policy/gates/checks.h"

bool gate_schema(const GateInput *input, const Schema *schema, json_t *arguments, Texts redacted,
                 Error *error)
{
    gate_cite(input, schema->line);
    return !schema->root || schema_accepts(schema, arguments, redacted, error);
}

bool gate_spelling(const Schema *schema, json_t *arguments, Error *error)
{
    return !schema->root || schema_check_spelling(schema, arguments, error);
}
