#include "ci/diff/diff.h"

#include "base/path.h"
#include "ci/diff/endpoints.h"
#include "ci/diff/entities.h"
#include "ci/diff/requests.h"
#include "ci/diff/schemas.h"

typedef struct {
    const Manifest *manifest;
    Entities entities;
} Side;

/* What `wide` has over `narrow`: the gains where that is the new one, and else the losses. */
typedef struct {
    Arena *arena;
    Side narrow;
    Side wide;
    bool is_gain;
    json_t *changes;
} Pass;

static Texts missing_from(Arena *arena, Texts items, Texts from, Shape shape)
{
    Texts missing = {0};
    for_each(item, items) {
        bool is_there = false;
        for_each(other, from)
            is_there =
                is_there || (shape == SHAPE_FIELDS ? field_within : equal)(item->text, other->text);
        if (!is_there)
            list_add(arena, &missing, *item);
    }
    return missing;
}

static bool admits_all(Arena *arena, Texts wide, Texts narrow)
{
    return !wide.line || (narrow.line && !missing_from(arena, narrow, wide, SHAPE_AMONG).count);
}

static bool rule_covers(Arena *arena, const AgentRule *wide, const AgentRule *narrow)
{
    return admits_all(arena, wide->environments, narrow->environments) &&
           admits_all(arena, wide->roles, narrow->roles) &&
           admits_all(arena, wide->fields, narrow->fields);
}

/* Whether `a` grants all that `b` does, or demands all that it does. */
static bool covers(Arena *arena, const Term *a, const Term *b)
{
    if (a->is_demand != b->is_demand || a->shape != b->shape || !equal(a->aspect, b->aspect))
        return false;
    switch (a->shape) {
    case SHAPE_AT_MOST:
        return a->number <= b->number;
    case SHAPE_AT_LEAST:
        return a->number >= b->number;
    case SHAPE_RATE:
        return a->number <= b->number && a->window_ms >= b->window_ms;
    case SHAPE_PATH: /* a pattern for anywhere is beneath no one folder */
        return path_within(b->text, a->text) && (*b->text == '/') == (*a->text == '/') &&
               !missing_from(arena, a->items, b->items, SHAPE_AMONG).count;
    case SHAPE_FIELD:
        return field_within(b->detail, a->detail) && a->number >= b->number;
    case SHAPE_ENDPOINT:
        return endpoint_covers(a->detail, b->detail);
    case SHAPE_AMONG:
    case SHAPE_FIELDS:
        return !missing_from(arena, a->items, b->items, a->shape).count;
    case SHAPE_RULE:
        return rule_covers(arena, a->detail, b->detail) && a->number <= b->number;
    default:
        return a->shape == SHAPE_TEXT && equal(a->text, b->text);
    }
}

static void add_change(const Pass *pass, const Entity *entity, const Side *side, int line,
                       const char *what)
{
    json_array_append_new(
        pass->changes,
        json_pack("{ss ss ss so so}", "change", pass->is_gain ? "gain" : "loss", "kind",
                  entity->kind, "name", entity->name, "what", json_name(what), "rule",
                  json_name(line ? arena_format(pass->arena, "%s:%d", side->manifest->path, line)
                                 : NULL)));
}

static const char *sentence(Arena *arena, const Term *term)
{
    if (term->shape == SHAPE_PATH && term->items.count)
        return arena_format(arena, "%s %s, but for %s", term->aspect, term->text,
                            listed(arena, term->items));
    return arena_format(arena, "%s%s%s", term->aspect, *term->text ? " " : "", term->text);
}

static const Term *term_about(const Entity *entity, const char *aspect)
{
    for_each(term, entity->terms)
        if (equal(term->aspect, aspect))
            return term;
    return NULL;
}

/* Whether the tools that shared the quota `b` share `a` too, or can no longer be called. */
static bool still_shares(Arena *arena, const Entity *entity, const Term *a, const Term *b)
{
    Texts gone = missing_from(arena, b->items, a->items, SHAPE_AMONG);
    for_each(tool, gone)
        if (term_about(entity, arena_format(arena, MAY_CALL " %s", tool->text)))
            return false;
    return true;
}

static bool is_covered(const Pass *pass, const Entity *by, const Term *term)
{
    for_each(other, by->terms)
        if (covers(pass->arena, other, term) &&
            (term->shape != SHAPE_RULE || still_shares(pass->arena, by, other, term)))
            return true;
    return term->is_implied;
}

static void add_schema_changes(const Pass *pass, const Entity *entity, const Term *narrow,
                               const Term *wide)
{
    Strings found = schema_widenings(pass->arena, narrow->detail, wide->detail);
    for_each(each, found)
        add_change(pass, entity, &pass->wide, wide->line,
                   arena_format(pass->arena, "%s%s: %s", pass->is_gain ? "" : "the old ",
                                wide->aspect, *each));
}

static void add_list_changes(const Pass *pass, const Entity *entity, const Term *narrow,
                             const Term *wide)
{
    Widenings found = list_widenings(pass->arena, narrow, wide, pass->is_gain);
    for_each(each, found)
        add_change(pass, entity, each->is_narrows ? &pass->narrow : &pass->wide, each->line,
                   each->what);
}

/* A demand that has given way to a looser one is told as one change. */
static void add_lifted_demand(const Pass *pass, const Entity *wide, const Term *term)
{
    Arena *arena = pass->arena;
    const Term *other = term_about(wide, term->aspect);
    bool is_list = term->shape == SHAPE_AMONG || term->shape == SHAPE_FIELDS;
    bool is_number = term->shape == SHAPE_AT_MOST || term->shape == SHAPE_AT_LEAST;
    const Term *old = pass->is_gain ? term : other;
    const Term *new = pass->is_gain ? other : term;
    const Side *new_side = pass->is_gain ? &pass->wide : &pass->narrow;
    if (other && term->shape == SHAPE_SCHEMA)
        add_schema_changes(pass, wide, term, other);
    else if (other && term->shape == SHAPE_LISTS)
        add_list_changes(pass, wide, term, other);
    else if (other && is_list)
        add_change(pass, wide, new_side, new->line,
                   arena_format(
                       arena, "%s %s, %s %s", new->aspect, new->text,
                       pass->is_gain ? "with" : "without",
                       listed(arena, missing_from(arena, other->items, term->items, term->shape))));
    else if (other && is_number)
        add_change(pass, wide, new_side, new->line,
                   arena_format(arena, "%s, not %s", sentence(arena, new), old->text));
    else
        add_change(pass, wide, &pass->narrow, term->line,
                   arena_format(arena, "%s: %s", pass->is_gain ? "no longer" : "now",
                                sentence(arena, term)));
}

/* `narrow` is NULL where that side has no such entity. */
static void compare_entity(const Pass *pass, const Entity *narrow, const Entity *wide)
{
    Arena *arena = pass->arena;
    if (!narrow)
        add_change(pass, wide, &pass->wide, wide->line, pass->is_gain ? "is new" : "is gone");
    for_each(term, wide->terms)
        if (!term->is_demand && (narrow || pass->is_gain) &&
            !is_covered(pass, narrow ?: &(Entity){0}, term))
            add_change(pass, wide, &pass->wide, term->line,
                       arena_format(arena, "%s%s", pass->is_gain ? "" : "no longer ",
                                    sentence(arena, term)));
    if (!narrow)
        return;
    for_each(term, narrow->terms)
        if (term->is_demand && !is_covered(pass, wide, term) &&
            (!term->requires ||
             term_about(wide, arena_format(arena, MAY_CALL " %s", term->requires))))
            add_lifted_demand(pass, wide, term);
}

static const Entity *entity_like(Entities entities, const Entity *wanted)
{
    for_each(entity, entities)
        if (equal(entity->name, wanted->name) && equal(entity->kind, wanted->kind))
            return entity;
    return NULL;
}

/* Where one side has no `agents`, or other stages, the manifest's own terms say so. */
static void compare_sides(const Pass *pass)
{
    for_each(wide, pass->wide.entities) {
        const Entity *narrow = entity_like(pass->narrow.entities, wide);
        if (narrow || equal(wide->kind, "tool") || equal(wide->kind, "server") ||
            (equal(wide->kind, "agent") && pass->narrow.manifest->agents.line))
            compare_entity(pass, narrow, wide);
    }
}

json_t *manifests_diff(const Manifest *old, const Manifest *new)
{
    SCOPED(arena_free) Arena arena = {0};
    Side before = {old, entities_of(&arena, old)};
    Side after = {new, entities_of(&arena, new)};
    json_t *changes = json_array();
    compare_sides(&(Pass){&arena, before, after, true, changes});
    compare_sides(&(Pass){&arena, after, before, false, changes});
    return changes;
}
