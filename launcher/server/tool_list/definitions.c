#include "server/tool_list/definitions.h"

#include <ctype.h>

#include "output/mcp_result.h"
#include "server/tool_list/parameters.h"
#include "server/tool_list/shapes.h"

typedef struct {
    const char *schema_key;
    size_t most_tools; /* 0: no limit */
    Dialect dialect;
} Api;

/* An MCP client hands the list on to any of the others. */
static const Api APIS[] = {
    [LISTING_OPENAI] = {"parameters", 128, {.refuses_rich_patterns = true}},
    [LISTING_RESPONSES] = {"parameters", 128, {.refuses_rich_patterns = true}},
    [LISTING_ANTHROPIC] = {"input_schema", 0, {.refuses_odd_names = true}},
    [LISTING_GEMINI] = {"parametersJsonSchema",
                        512,
                        {.refuses_rich_patterns = true, .refuses_rich_references = true}},
    [LISTING_MCP] = {"inputSchema", 0, {.refuses_rich_patterns = true, .refuses_odd_names = true}},
};

static bool is_open_world(const Manifest *manifest, const Tool *tool)
{
    for_each(source, manifest->sources)
        if (source->untrusted.value && texts_contain(tool->sources, source->name.text))
            return true;
    return tool->sandbox.network.count || tool->sandbox.listen.count;
}

/* A server's own waiver concerns only the tools that connect somewhere. */
static bool holds_requests(const ToolList *list, const Tool *tool)
{
    for_each(name, tool->sources)
        if (list->waives_requests && manifest_source(list->manifest, name->text)->endpoints.count)
            return false;
    return tool_is_guarded(list->manifest, tool);
}

/* Nothing in a manifest says that a side effect only adds, so each counts as destructive. */
static json_t *mcp_fields(const ToolList *list, const AvailableTool *entry)
{
    const Tool *tool = entry->tool;
    const Manifest *manifest = list->manifest;
    bool is_harmless = tool_is_harmless(tool) && holds_requests(list, tool);
    json_t *output = shape_of_output(manifest, tool);
    return json_pack("{so* s{sb sb sb sb}}", "outputSchema",
                     output ? mcp_result_schema(output) : NULL, "annotations", "readOnlyHint",
                     is_harmless, "destructiveHint", !is_harmless && !entry->is_builtin,
                     "idempotentHint", is_harmless || tool->repeats.idempotency_key.count,
                     "openWorldHint", is_open_world(manifest, tool));
}

static json_t *definition_of(const ToolList *list, const AvailableTool *entry, ListingForm form)
{
    const Tool *tool = entry->tool;
    json_t *definition = json_pack("{ss}", "name", tool->name.text);
    parameters_add(definition, APIS[form].schema_key, tool, APIS[form].dialect);
    if (form == LISTING_OPENAI)
        return json_pack("{ss so}", "type", "function", "function", definition);
    /* Left to itself this API is strict, and has the model fill in every optional argument. */
    if (form == LISTING_RESPONSES)
        json_object_update_new(definition,
                               json_pack("{ss sb}", "type", "function", "strict", false));
    if (form == LISTING_GEMINI)
        json_object_update_missing_new(definition,
                                       json_pack("{ss}", "description", tool->name.text));
    if (form == LISTING_MCP)
        json_object_update_new(definition, mcp_fields(list, entry));
    return definition;
}

static bool is_gemini_name(const char *name, const char *others)
{
    return is_api_name(name, others) && (isalpha((unsigned char)*name) || *name == '_');
}

/* A call names its tool and its arguments as the manifest does, so neither can be listed under
 * another name. */
static bool check_tool_name(const Tool *tool, ListingForm form, Error *error)
{
    Text name = tool->name;
    bool is_gemini = form == LISTING_GEMINI;
    return (is_gemini ? is_gemini_name(name.text, "_.-") : is_api_name(name.text, "_-")) ||
           fail_at(error, REASON_USAGE, name.line,
                   "the %s format takes a name of at most 64 ASCII letters, digits, %s; rename the "
                   "tool %.200s",
                   word_name(LISTING_WORDS, (int)form),
                   is_gemini ? "`_`, `.` and `-`, with no digit first" : "`_` and `-`", name.text);
}

static bool check_gemini_arguments(const Tool *tool, const json_t *definition, Error *error)
{
    const json_t *schema = json_object_get(definition, APIS[LISTING_GEMINI].schema_key);
    const char *name;
    json_t *property;
    json_object_foreach(json_object_get(schema, "properties"), name, property)
        if (!is_gemini_name(name, "_"))
            return fail_at(error, REASON_USAGE, tool->input_schema.line,
                           "the gemini format takes an argument's name of at most 64 ASCII "
                           "letters, digits and `_`, with no digit first; rename `%.200s` of the "
                           "tool %s",
                           name, tool->name.text);
    return true;
}

static bool check_count(size_t count, ListingForm form, Error *error)
{
    return !APIS[form].most_tools || count <= APIS[form].most_tools ||
           fail(error, REASON_USAGE,
                "the %s format takes at most %zu tools, and this list has %zu; narrow it with "
                "--task and `selection.max_candidates`, or with an agent or a stage",
                word_name(LISTING_WORDS, (int)form), APIS[form].most_tools, count);
}

/* MCP itself takes any list, and the server cannot know which model a client has. */
static void warn_of_models(const ToolList *list, Buffer *notes)
{
    Error fault;
    bool is_fine = check_count(list->tools.count, LISTING_OPENAI, &fault);
    for_each(entry, list->tools)
        is_fine = is_fine && check_tool_name(entry->tool, LISTING_OPENAI, &fault);
    if (!is_fine)
        buffer_add_line(notes, "reach: warning: a client's model may refuse this list, since %s",
                        fault.message);
}

bool definitions_print(const ToolList *list, ListingForm form, CallOutput *printed, Error *error)
{
    SCOPED_JSON json_t *definitions = json_array();
    if (!check_count(list->tools.count, form, error))
        return false;
    for_each(entry, list->tools) {
        json_t *definition = definition_of(list, entry, form);
        json_array_append_new(definitions, definition);
        if ((form != LISTING_MCP && !check_tool_name(entry->tool, form, error)) ||
            (form == LISTING_GEMINI && !check_gemini_arguments(entry->tool, definition, error)))
            return false;
    }
    if (form == LISTING_MCP)
        warn_of_models(list, &printed->notes);
    SCOPED_JSON json_t *whole = form == LISTING_MCP ? json_pack("{sO}", "tools", definitions)
                                : form == LISTING_GEMINI && list->tools.count
                                    ? json_pack("[{sO}]", "functionDeclarations", definitions)
                                    : json_incref(definitions);
    buffer_add_json(&printed->output, whole);
    return true;
}
