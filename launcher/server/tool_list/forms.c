#include "server/tool_list/forms.h"

#include <math.h>

#include "server/tool_list/definitions.h"
#include "server/tool_list/shapes.h"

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
    for (size_t kind = 0; kind < COUNT(KINDS); kind++) {
        SCOPED(buffer_free) Buffer names = {0};
        for_each(offer, menu->offers)
            if (kind == (offer->needs_approval ? 2U : !tool_is_harmless(offer->tool))) {
                buffer_add_text(&names, names.size ? ", " : "");
                buffer_add_text(&names, offer->tool->name.text);
            }
        if (names.size)
            buffer_add_line(output, "%s: %s.", KINDS[kind], names.data);
    }
    if (!menu->offers.count)
        buffer_add_line(output, "You have no tools.");
    if (menu->progress)
        buffer_add_line(output, "%s", menu->progress);
    buffer_add_line(output, "Call no other tool. When a call is refused, act on its reason, and "
                            "look for no way round.");
}

bool menu_print(const Menu *menu, ListingForm form, Printout *printout, Error *error)
{
    if (form == LISTING_TEXT)
        print_table(menu, &printout->output);
    else if (form == LISTING_JSON)
        print_lines(menu, &printout->output);
    else if (form == LISTING_PROMPT)
        print_prompt(menu, &printout->output);
    else
        return definitions_print(menu, form, printout, error);
    return true;
}
