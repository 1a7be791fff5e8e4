/* Completes the arguments by their schema, so that the rules judge what the tool will act on. A
 * model in strict mode sends null for what it leaves out. */
#include "base/value.h"
#include "policy/gates/gate.h"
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

bool gate_defaults(Admission *admission, Error *error)
{
    const Tool *tool = admission->tool;
    Bytes text = admission->request->arguments;
    SCOPED_JSON json_t *sent = json_incref(admission->arguments);
    if (tool->input_schema.root) {
        json_decref(admission->given_arguments);
        json_decref(admission->arguments);
        admission->given_arguments = value_map(sent, as_it_is, NULL);
        bool is_read = !text.data || !memmem(text.data, text.size, "null", strlen("null")) ||
                       schema_drop_nulls(&tool->input_schema, admission->given_arguments, error);
        admission->arguments = value_map(admission->given_arguments, as_it_is, NULL);
        if (!is_read ||
            !add_defaults(tool, admission->given_arguments, admission->arguments, error))
            return false;
    }
    Numbers numbers = numbers_as_written(admission->arena, text, sent);
    bool is_as_sent = json_equal(sent, admission->arguments);
    admission->exact_arguments = numbers_keep_digits(numbers, admission->arguments);
    admission->arguments_text =
        is_as_sent ? text : numbers_write_json(admission->arena, numbers, admission->arguments);
    return is_as_sent || gate_redaction(admission, error);
}
