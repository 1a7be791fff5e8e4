#include "ci/diff/terms.h"

#include "base/path.h"
#include "base/text.h"

void add_term(const Collector *collector, Term term)
{
    term.line = term.line ?: collector->entity->line;
    term.text = term.text ?: "";
    list_add(collector->arena, &collector->entity->terms, term);
}

void grant(const Collector *collector, const char *aspect, const char *text, int line)
{
    add_term(collector, (Term){false, aspect, SHAPE_TEXT, text, line});
}

void demand(const Collector *collector, const char *aspect, const char *text, int line)
{
    add_term(collector, (Term){true, aspect, SHAPE_TEXT, text, line});
}

void demand_each(const Collector *collector, const char *aspect, Texts texts)
{
    for_each(text, texts)
        demand(collector, aspect, text->text, text->line);
}

void demand_amount(const Collector *collector, const char *aspect, Shape shape, Unit unit,
                   Amount amount)
{
    if (amount.value)
        add_term(collector,
                 (Term){true, aspect, shape, amount_format(collector->arena, unit, amount.value),
                        amount.line, amount.value});
}

void demand_among(const Collector *collector, const char *aspect, Texts items)
{
    if (items.line)
        add_term(collector, (Term){true, aspect, SHAPE_AMONG, listed(collector->arena, items),
                                   items.line, .items = items});
}

void demand_rates(const Collector *collector, const char *aspect, Rates rates)
{
    for_each(rate, rates)
        add_term(collector, (Term){true, aspect, SHAPE_RATE, rate->text, rate->line, rate->count,
                                   rate->window_ms});
}

const char *path_for(const Collector *collector, const char *typed)
{
    Arena *arena = collector->arena;
    if (starts_with(typed, "~/") && home_folder())
        typed = path_join(arena, home_folder(), typed + 2);
    if (!strchr("~$*", *typed))
        return path_resolve(arena, path_join(arena, collector->manifest->folder, typed)).path;
    /* A `..` may lead anywhere from there, so such a path is beneath no other. */
    return strstr(typed, "/..") ? arena_format(arena, "(%s)", typed)
                                : arena_slice(arena, typed, strlen(typed) - ends_with(typed, "/"));
}

const char *listed(Arena *arena, Texts texts)
{
    SCOPED_JSON json_t *list = json_names(texts_strings(arena, texts));
    SCOPED_MEMORY char *line = json_line(list);
    return arena_copy(arena, line);
}
