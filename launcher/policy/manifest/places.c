#include "policy/manifest/places.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/fold.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/schema/schema.h"

static Place next_braces(Arena *arena, const char *text)
{
    for (const char *open = text; (open = strchr(open, '{')); open++) {
        size_t length = strcspn(open + 1, "{}");
        if (open[1 + length] == '}')
            return (Place){open, open + length + 2, arena_slice(arena, open + 1, length)};
    }
    return (Place){0};
}

Place place_next(Arena *arena, const Tool *tool, const char *text)
{
    Place place = tool_is_served(tool) ? (Place){0} : next_braces(arena, text);
    while (place.start && !schema_has_property(tool->input_schema.root, place.name))
        place = next_braces(arena, place.end);
    return place;
}

bool tool_has_place(const Tool *tool, const char *name)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *place = arena_format(&arena, "{%s}", name);
    for_each(element, tool->run.command)
        if (strstr(element->text, place))
            return schema_has_property(tool->input_schema.root, name);
    return false;
}

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* Not ${HOME}, curl's %{size}, git's @{u}, a pattern's \p{L} or a template's {{end}}. */
Place place_next_undeclared(Arena *arena, const Tool *tool, const char *text)
{
    for (Place place = {.end = text}; (place = next_braces(arena, place.end)).start;) {
        const char *before = place.start - 1;
        bool is_syntax =
            before >= text && (strchr("$%@^\\{", *before) || (before > text && before[-1] == '\\'));
        bool is_whole = place.start == text && !*place.end;
        const char *name = is_whole ? fold_text(arena, place.name) : place.name;
        if (!is_syntax && (isalpha((unsigned char)*name) || *name == '_') &&
            !matches("*[!-A-Za-z0-9_.]*", name) &&
            !schema_has_property(tool->input_schema.root, place.name))
            return place;
    }
    return (Place){0};
}

bool element_is_plain(const Tool *tool, const char *text)
{
    for_each(element, tool->run.command)
        if (matches("@(?([gmn])awk|?(go)jq|yq)", path_name(element->text)))
            return false;
    return !strpbrk(text, "'\"();|\n") && (!strchr(text, ' ') || matches("{*([!{}])}", text));
}

static void check_braces(Manifest *manifest, const Tool *tool, const Text *element, Place place)
{
    Arena *arena = &manifest->arena;
    json_t *properties = json_object_get(tool->input_schema.root, "properties");
    bool is_plain = element_is_plain(tool, element->text);
    bool expects_places = !tool->run.stdin_mode.line;
    Spelling spelling = {.typed = fold_text(arena, place.name)};
    const char *unplaced = NULL;
    const char *name;
    json_t *schema;
    json_object_foreach(properties, name, schema) {
        bool is_placed = tool_has_place(tool, name);
        unplaced = is_placed ? unplaced : name;
        if (is_placed ? is_plain && names_alike(name, place.name) : is_plain || expects_places)
            spelling_offer(&spelling, name);
    }
    bool is_escaped = !is_plain && strchr(place.name, ' ');
    if ((spelling.best && !is_escaped) || (is_plain && unplaced && expects_places))
        problem_add(&manifest->problems, element->line,
                    "`{%.200s}` is no property of `input_schema`, so it would reach the tool as "
                    "text; write `{%.200s}`, or declare it. If it is meant as text, %s",
                    place.name, spelling.best ?: unplaced,
                    spelling.best && is_plain ? "pass it through a script"
                                              : "give the tool `stdin: args`");
    else if (is_plain && !properties)
        problem_add(
            &manifest->warnings, element->line,
            "`{%.200s}` reaches the tool as text; to make it a placeholder, declare it under "
            "`input_schema.properties`",
            place.name);
}

void check_places(Manifest *manifest, const Tool *tool)
{
    for_each(element, tool->run.command)
        for (Place place = {.end = element->text};
             !manifest->problems.overflowed &&
             (place = place_next_undeclared(&manifest->arena, tool, place.end)).start;)
            check_braces(manifest, tool, element, place);
}
