#include "offer/forms.h"

#include <math.h>

#include "offer/shapes.h"
#include "output/model.h"

enum {
    LONGEST_FUNCTION_NAME = 64
};

static const char *level_of(const Tool *tool)
{
    return word_name(LEVEL_WORDS, tool->level.value);
}

static json_t *for_program(const Menu *menu, const Offer *offer)
{
    const Tool *tool = offer->tool;
    return json_pack("{ss ss* ss sb sb so* so so*}", "name", tool->name.text, "description",
                     tool->description.text, "permission_level", level_of(tool), "side_effect",
                     tool->side_effect.value, "needs_approval", offer->needs_approval, "score",
                     menu->is_ranked ? json_real(round(offer->score * 1000) / 1000) : NULL,
                     "input_schema", shape_of_input(tool), "output_schema",
                     shape_of_output(menu->manifest, tool));
}

static json_t *for_openai(const Tool *tool)
{
    return json_pack("{ss s{ss ss* so}}", "type", "function", "function", "name", tool->name.text,
                     "description", tool->description.text, "parameters", shape_of_input(tool));
}

static json_t *for_anthropic(const Tool *tool)
{
    return json_pack("{ss ss* so}", "name", tool->name.text, "description", tool->description.text,
                     "input_schema", shape_of_input(tool));
}

static bool meets_outsiders(const Manifest *manifest, const Tool *tool)
{
    for_each(source, manifest->sources)
        if (source->untrusted.value && texts_contain(tool->sources, source->name.text))
            return true;
    return tool->sandbox.network.count || tool->sandbox.listen.count;
}

/* Nothing in a manifest says that a side effect only adds, so each counts as destructive. */
static json_t *for_mcp(const Manifest *manifest, const Tool *tool)
{
    bool is_harmless = tool_is_harmless(tool);
    json_t *output = shape_of_output(manifest, tool);
    return json_pack("{ss ss* so so* s{sb sb sb sb}}", "name", tool->name.text, "description",
                     tool->description.text, "inputSchema", shape_of_input(tool), "outputSchema",
                     output ? model_result_schema(output) : NULL, "annotations", "readOnlyHint",
                     is_harmless, "destructiveHint", !is_harmless, "idempotentHint",
                     is_harmless || tool->idempotency_key.count, "openWorldHint",
                     meets_outsiders(manifest, tool));
}

/* An API refuses the whole request for one such name. */
static bool check_function_names(const Menu *menu, ListingForm form, Error *error)
{
    for_each(offer, menu->offers) {
        Text name = offer->tool->name;
        if (strchr(name.text, '.') || strlen(name.text) > LONGEST_FUNCTION_NAME)
            return fail_at(error, REASON_USAGE, name.line,
                           "the %s format takes no name with a dot or of over %d characters; "
                           "rename the tool %s",
                           word_name(LISTING_WORDS, (int)form), LONGEST_FUNCTION_NAME, name.text);
    }
    return true;
}

static void print_definitions(const Menu *menu, ListingForm form, Buffer *output)
{
    json_t *list = json_array();
    for_each(offer, menu->offers)
        json_array_append_new(list, form == LISTING_MCP      ? for_mcp(menu->manifest, offer->tool)
                                    : form == LISTING_OPENAI ? for_openai(offer->tool)
                                                             : for_anthropic(offer->tool));
    SCOPED_JSON json_t *whole = form == LISTING_MCP ? json_pack("{so}", "tools", list) : list;
    buffer_add_json(output, whole);
}

static void print_lines(const Menu *menu, Buffer *output)
{
    for_each(offer, menu->offers) {
        SCOPED_JSON json_t *object = for_program(menu, offer);
        buffer_add_json(output, object);
    }
}

static void print_table(const Menu *menu, Buffer *output)
{
    SCOPED(arena_free) Arena arena = {0};
    for_each(offer, menu->offers) {
        const Tool *tool = offer->tool;
        const char *description = tool->description.text ?: "";
        buffer_add_line(output, "%s%-28s %-6s %-9s %.*s",
                        menu->is_ranked ? arena_format(&arena, "%.3f  ", offer->score) : "",
                        tool->name.text, level_of(tool), offer->needs_approval ? "approval" : "",
                        (int)strcspn(description, "\n"), description);
    }
}

static void print_prompt(const Menu *menu, Buffer *output)
{
    static const char *const KINDS[] = {"Tools that only read", "Tools that change something",
                                        "Tools that wait for a person's approval"};
    SCOPED(arena_free) Arena arena = {0};
    for (size_t kind = 0; kind < COUNT(KINDS); kind++) {
        const char *names = "";
        for_each(offer, menu->offers)
            if (kind == (offer->needs_approval ? 2U : !tool_is_harmless(offer->tool)))
                names = arena_join(&arena, names, ", ", offer->tool->name.text);
        if (*names)
            buffer_add_line(output, "%s: %s.", KINDS[kind], names);
    }
    if (!menu->offers.count)
        buffer_add_line(output, "You have no tools.");
    if (menu->progress)
        buffer_add_line(output, "%s", menu->progress);
    buffer_add_line(output, "Call no other tool. When a call is refused, act on its reason, and "
                            "look for no way round.");
}

bool menu_print(const Menu *menu, ListingForm form, Buffer *output, Error *error)
{
    if ((form == LISTING_OPENAI || form == LISTING_ANTHROPIC) &&
        !check_function_names(menu, form, error))
        return false;
    if (form == LISTING_TEXT)
        print_table(menu, output);
    else if (form == LISTING_JSON)
        print_lines(menu, output);
    else if (form == LISTING_PROMPT)
        print_prompt(menu, output);
    else
        print_definitions(menu, form, output);
    return true;
}
