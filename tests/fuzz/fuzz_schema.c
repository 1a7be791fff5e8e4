/* A JSON Schema on the first line, and a value on each other. */
#include "manifest/schema.h"
#include "offer/shapes.h"
#include "plan/request.h"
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
    bool fits = schema_accepts(&manifest->tools.items[0].output_schema, value, (Texts){0}, &error);
    expect(fits || *error.message);
    if (is_negated)
        expect(!fits || !schema_accepts(&manifest->tools.items[1].output_schema, value, (Texts){0},
                                        &negated));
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
        json_decref(shape_of_input(tool));
        json_decref(shape_of_output(&manifest, tool));
    }
    while (input.size && manifest.tools.count && manifest.tools.items[0].output_schema.root)
        try_value(&manifest, is_negated, take_first_line(&input));
}
