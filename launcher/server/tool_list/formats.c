#include "server/tool_list/formats.h"

#include "policy/manifest/words.h"
#include "server/tool_list/shapes.h"

const Word LISTING_WORDS[] = {
    {"text", LISTING_TEXT},
    {"json", LISTING_JSON},
    {"openai", LISTING_OPENAI},
    {"responses", LISTING_RESPONSES},
    {"openai-responses", LISTING_RESPONSES},
    {"anthropic", LISTING_ANTHROPIC},
    {"gemini", LISTING_GEMINI},
    {"mcp", LISTING_MCP},
    {"prompt", LISTING_PROMPT},
    {0},
};

static const char *level_of(const Tool *tool)
{
    return word_name(LEVEL_WORDS, tool->level.value);
}

static void print_lines(const ToolList *list, Buffer *output)
{
    for_each(entry, list->tools) {
        const Tool *tool = entry->tool;
        SCOPED_JSON json_t *object =
            json_pack("{ss ss* ss sb sb so* so so*}", "name", tool->name.text, "description",
                      tool->description.text, "permission_level", level_of(tool), "side_effect",
                      tool->side_effect.value, "needs_approval", entry->needs_approval, "score",
                      list->is_ranked ? json_real(entry->score) : NULL, "input_schema",
                      shape_of_input(tool), "output_schema", shape_of_output(list->manifest, tool));
        buffer_add_json(output, object);
    }
}

static void print_table(const ToolList *list, Buffer *output)
{
    SCOPED(arena_free) Arena arena = {0};
    for_each(entry, list->tools) {
        const Tool *tool = entry->tool;
        const char *description = tool->description.text ?: "";
        buffer_add_line(output, "%s%-28s %-6s %-9s %.*s",
                        list->is_ranked ? arena_format(&arena, "%.3f  ", entry->score) : "",
                        tool->name.text, level_of(tool), entry->needs_approval ? "approval" : "",
                        (int)strcspn(description, "\n"), description);
    }
}

static void print_prompt(const ToolList *list, Buffer *output)
{
    static const char *const KINDS[] = {"Tools that only read", "Tools that change something",
                                        "Tools that wait for a person's approval"};
    for (size_t kind = 0; kind < COUNT(KINDS); kind++) {
        SCOPED(buffer_free) Buffer names = {0};
        for_each(entry, list->tools)
            if (kind == (entry->needs_approval ? 2U : !tool_is_harmless(entry->tool))) {
                buffer_add_text(&names, names.size ? ", " : "");
                buffer_add_text(&names, entry->tool->name.text);
            }
        if (names.size)
            buffer_add_line(output, "%s: %s.", KINDS[kind], names.data);
    }
    if (!list->tools.count)
        buffer_add_line(output, "You have no tools.");
    if (list->progress)
        buffer_add_line(output, "%s", list->progress);
    buffer_add_line(output, "Call no other tool. When a call is refused, act on its reason, and "
                            "look for no way round.");
}

bool tool_list_print(const ToolList *list, ListingForm form, Buffer *output)
{
    if (form == LISTING_TEXT)
        print_table(list, output);
    else if (form == LISTING_JSON)
        print_lines(list, output);
    else if (form == LISTING_PROMPT)
        print_prompt(list, output);
    else
        return false;
    return true;
}
