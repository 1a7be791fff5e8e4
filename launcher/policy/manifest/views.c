/* What each tool may show: its sources' views together, narrowed by its own. */
#include "base/text.h"
#include "policy/manifest/checks.h"

static bool field_within_caseless(const char *field, const char *outer)
{
    return strncasecmp(field, outer, strlen(outer)) == 0 && strchr(".", field[strlen(outer)]);
}

bool field_within(const char *field, const char *outer)
{
    return starts_with(field, outer) && field_within_caseless(field, outer);
}

bool field_has_caseless(const char *field, const char *masked)
{
    while (!field_within_caseless(field, masked)) {
        field = strchr(field, '.');
        if (!field)
            return false;
        field++;
    }
    return true;
}

static const char *advice_on(Manifest *manifest, Texts fields, const char *typed,
                             const char *otherwise)
{
    Spelling spelling = nearest_name(manifest->problems.overflowed ? (Texts){0} : fields, typed);
    return spelling_advice(&manifest->arena, &spelling, otherwise);
}

/* A mistyped mask would leave the field that was meant in the clear. */
static void check_masks(Manifest *manifest, Masks masks, Texts fields)
{
    for_each(mask, masks) {
        const char *masked = mask->field.text;
        bool is_shown = !fields.line;
        for_each(field, fields)
            is_shown = is_shown || field_within_caseless(masked, field->text) ||
                       field_has_caseless(field->text, masked);
        if (!is_shown)
            problem_add(&manifest->problems, mask->field.line,
                        "`%.300s` is masked, but the `fields_whitelist` on line %d has no such "
                        "field%s",
                        masked, fields.line,
                        advice_on(manifest, fields, masked, "; list it there, or remove the mask"));
    }
}

static void check_narrows(Manifest *manifest, Texts own, Texts of_sources)
{
    for_each(field, own) {
        bool is_covered = !of_sources.line;
        for_each(outer, of_sources)
            is_covered = is_covered || field_within(field->text, outer->text);
        if (!is_covered)
            problem_add(&manifest->problems, field->line,
                        "a tool can only narrow its sources' view, and the `fields_whitelist` on "
                        "line %d does not cover `%.300s`%s",
                        of_sources.line, field->text,
                        advice_on(manifest, of_sources, field->text,
                                  "; list it there too, or remove it here"));
    }
}

static void add_view(Arena *arena, View *whole, const View *part)
{
    whole->fields.line = whole->fields.line ?: part->fields.line;
    for_each(field, part->fields)
        list_add(arena, &whole->fields, *field);
    for_each(mask, part->masks)
        list_add(arena, &whole->masks, *mask);
}

static void derive_view(Manifest *manifest, Tool *tool, bool names_count)
{
    View own = tool->output.view;
    tool->output.view = (View){0};
    for_each(source, manifest->sources)
        if (source->name.text &&
            (names_count ? texts_contain(tool->sources, source->name.text)
                         : tool->level.value == LEVEL_READ && view_line(&source->view))) {
            add_view(&manifest->arena, &tool->output.view, &source->view);
            list_add(&manifest->arena, &tool->output.shown_sources, source->name);
        }
    check_narrows(manifest, own.fields, tool->output.view.fields);
    check_masks(manifest, own.masks, own.fields.line ? own.fields : tool->output.view.fields);
    if (own.fields.line)
        tool->output.view.fields = (Texts){0};
    add_view(&manifest->arena, &tool->output.view, &own);
}

static void check_source(Manifest *manifest, const Source *source)
{
    bool is_used = !view_line(&source->view) || !source->name.text;
    for_each(tool, manifest->tools)
        is_used = is_used || texts_contain(tool->output.shown_sources, source->name.text);
    if (!is_used)
        problem_add(&manifest->problems, view_line(&source->view),
                    "no tool names the data source %s, so this would filter nothing; give its "
                    "tools `source: %s`",
                    source->name.text, source->name.text);
    check_masks(manifest, source->view.masks, source->view.fields);
}

void derive_views(Manifest *manifest)
{
    bool names_count = false;
    for_each(tool, manifest->tools)
        names_count = names_count || tool->sources.count;
    for_each(tool, manifest->tools)
        derive_view(manifest, tool, names_count);
    for_each(source, manifest->sources)
        check_source(manifest, source);
}
