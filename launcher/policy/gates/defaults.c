/* Completes the arguments by their schema, so that the rules judge what the tool will act on. A
 * model in strict mode sends null for what it leaves out. */
#include "base/value.h"
#include "policy/gates/checks.h"
#include "policy/gates/numbers.h"
#include "policy/manifest/places.h"
#include "policy/schema/schema.h"

static json_t *as_it_is(const json_t *value, const void *context)
{
    (void)value, (void)context;
    return NULL;
}

/* A command line cannot say null, and to drop the element could widen what the command does. */
static bool add_defaults(const Tool *tool, const json_t *given, json_t *arguments, Error *error)
{
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)given, name, value)
        if (json_is_null(value) && tool_has_place(tool, name))
            json_object_del(arguments, name);
    bool is_complete = schema_add_defaults(&tool->input_schema, arguments, error);
    json_object_update_missing(arguments, (json_t *)given);
    return is_complete;
}

bool gate_defaults(const GateInput *input, const Tool *tool, CallArguments *arguments,
                   Redaction *redaction, Error *error)
{
    Bytes text = input->request->arguments;
    SCOPED_JSON json_t *sent = json_incref(arguments->complete);
    if (tool->input_schema.root) {
        json_decref(arguments->given);
        json_decref(arguments->complete);
        arguments->given = value_map(sent, as_it_is, NULL);
        bool is_read = !text.data || !memmem(text.data, text.size, "null", strlen("null")) ||
                       schema_drop_nulls(&tool->input_schema, arguments->given, error);
        arguments->complete = value_map(arguments->given, as_it_is, NULL);
        if (!is_read || !add_defaults(tool, arguments->given, arguments->complete, error))
            return false;
    }
    Numbers numbers = numbers_as_written(input->arena, text, sent);
    bool is_as_sent = json_equal(sent, arguments->complete);
    arguments->exact = numbers_keep_digits(numbers, arguments->complete);
    arguments->text =
        is_as_sent ? text : numbers_write_json(input->arena, numbers, arguments->complete);
    return is_as_sent || gate_redaction(input, arguments->complete, redaction, error);
}
