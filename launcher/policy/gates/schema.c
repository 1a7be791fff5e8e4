/* The arguments have the shape that the tool declares. */
#include "policy/schema/schema.h"
#include "policy/gates/gate.h"

bool gate_schema(Admission *admission, Error *error)
{
    const Schema *schema = &admission->tool->input_schema;
    admission_cite(admission, schema->line);
    return !schema->root ||
           schema_accepts(schema, admission->given_arguments, admission->redacted_keys, error);
}

bool gate_spelling(Admission *admission, Error *error)
{
    const Schema *schema = &admission->tool->input_schema;
    return !schema->root || schema_check_spelling(schema, admission->given_arguments, error);
}
