/* A JSON Schema on the first line, and a value on each other. */
#include "policy/gates/request.h"
#include "policy/schema/schema.h"
#include "server/tool_list/parameters.h"
#include "server/tool_list/shapes.h"
#include "support.h"

/* Its negation has to give the other answer, unless either has run out of work. */
static void try_value(const Manifest *manifest, bool is_negated, Bytes text)
{
    SCOPED_JSON json_t *value =
        json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    if (!value || json_depth(value) > MAX_ARGUMENT_DEPTH)
        return;
    Error error = {0};
    Error negated = {0};
    bool fits =
        schema_accepts(&manifest->tools.items[0].output.output_schema, value, (Texts){0}, &error);
    expect(fits || *error.message);
    if (is_negated)
        expect(!fits || !schema_accepts(&manifest->tools.items[1].output.output_schema, value,
                                        (Texts){0}, &negated));
}

static void list_arguments(const Tool *tool, bool is_fussy)
{
    SCOPED_JSON json_t *definition = json_object();
    parameters_add(definition, "schema", tool, (Dialect){is_fussy, is_fussy, is_fussy});
    const json_t *schema = json_object_get(definition, "schema");
    expect(json_is_object(json_object_get(schema, "properties")) &&
           !json_object_get(schema, "oneOf"));
}

void fuzz(Arena *arena, Bytes input)
{
    SCOPED(manifest_free) Manifest manifest = {0};
    Bytes line = take_first_line(&input);
    const char *schema = line.data;
    bool is_negated = is_json(line.data, line.size) && !strpbrk(schema, "$\\");
    const char *text = arena_format(arena,
                                    "reach: {tools: [{name: a, output_schema: %s},\n"
                                    "  {name: b, output_schema: {not: %s}},\n"
                                    "  {name: c, input_schema: {properties: {a: %s}}}]}",
                                    schema, is_negated ? schema : "{}", is_negated ? schema : "{}");
    if (!manifest_parse(&manifest, MANIFEST_NAME, text, strlen(text), &(Error){0}))
        return;
    for_each(tool, manifest.tools) {
        Tool swapped = {.input_schema = tool->output.output_schema};
        list_arguments(tool, false);
        list_arguments(&swapped, true);
        json_decref(shape_of_input(tool));
        json_decref(shape_of_output(&manifest, tool));
    }
    while (input.size && manifest.tools.count && manifest.tools.items[0].output.output_schema.root)
        try_value(&manifest, is_negated, take_first_line(&input));
}
