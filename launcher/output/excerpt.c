#include "output/excerpt.h"

#include <stdlib.h>

#include "base/text.h"

enum {
    LONGEST_TEXT = 300, /* in an event that would take over half of the room */
};

typedef struct {
    uint64_t rank; /* the lower, the more telling */
    EventKind kind;
    size_t index;
    bool is_chosen;
} Candidate;
typedef LIST(Candidate) Candidates;

/* A flood is one operation on the files of one folder, or on one tree. So the first event of each
 * operation and rule leads, with the last event and the most frequent; then the first in each
 * folder. */
static void add_ranked(Arena *arena, Candidates *all, const Events *events, EventKind kind)
{
    SCOPED_JSON json_t *counts = json_object();
    const Event *items = events->of[kind].items;
    size_t first = all->count;
    size_t most_frequent = 0;
    for (size_t i = 0; i < events->of[kind].count; i++) {
        const char *target = items[i].target ?: "";
        const char *operation =
            arena_format(arena, "%d %s", items[i].operation, items[i].rule ?: "");
        int length = (int)((strrchr(target, '/') ?: strchr(target, '\0')) - target);
        uint64_t in_folder =
            json_count_up(counts, arena_format(arena, "%s %.*s", operation, length, target), 1);
        uint64_t rank = in_folder ? in_folder << 32 : json_count_up(counts, operation, 1);
        list_add(arena, all, (Candidate){rank, kind, i});
        most_frequent = items[i].count > items[most_frequent].count ? i : most_frequent;
    }
    if (all->count > first)
        all->items[all->count - 1].rank = all->items[first + most_frequent].rank = 0;
}

static int by_place(const void *left, const void *right)
{
    const Candidate *a = left;
    const Candidate *b = right;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind
                              : (a->index > b->index) - (a->index < b->index);
}

static int by_rank(const void *left, const void *right)
{
    const Candidate *a = left;
    const Candidate *b = right;
    return (a->rank > b->rank) - (a->rank < b->rank) ?: by_place(a, b);
}

static size_t size_of(const Event *event)
{
    SCOPED_JSON json_t *object = event_json(event);
    return json_dumpb(object, NULL, 0, JSON_COMPACT);
}

static const char *clipped(Arena *arena, const char *text)
{
    return text && strlen(text) > LONGEST_TEXT ? arena_format(arena, "%.*s...", LONGEST_TEXT, text)
                                               : text;
}

static Event within_bounds(Arena *arena, Event event, size_t most_bytes)
{
    if (size_of(&event) > most_bytes / 2) {
        event.target = clipped(arena, event.target);
        event.exe = clipped(arena, event.exe);
        event.hint = clipped(arena, event.hint);
    }
    return event;
}

Excerpt excerpt_of(Arena *arena, const Events *events, unsigned kinds, size_t most_events,
                   size_t most_bytes)
{
    Excerpt excerpt = {*events};
    memset(excerpt.shown.of, 0, sizeof excerpt.shown.of);
    Candidates all = {0};
    for (EventKind kind = 0; kind < EVENT_KINDS; kind++)
        if (kinds & 1U << kind)
            add_ranked(arena, &all, events, kind);
    if (!all.count)
        return excerpt;
    qsort(all.items, all.count, sizeof *all.items, by_rank);
    for (size_t i = 0, size = 0; i < all.count && i < most_events && size <= most_bytes; i++) {
        Candidate *next = &all.items[i];
        Event event = within_bounds(arena, events->of[next->kind].items[next->index], most_bytes);
        size += size_of(&event);
        next->is_chosen = !i || size <= most_bytes;
    }
    qsort(all.items, all.count, sizeof *all.items, by_place);
    for_each(candidate, all) {
        const Event *event = &events->of[candidate->kind].items[candidate->index];
        excerpt.totals[candidate->kind] += event->count;
        excerpt.is_abridged |= !candidate->is_chosen;
        if (candidate->is_chosen)
            list_add(arena, &excerpt.shown.of[candidate->kind],
                     within_bounds(arena, *event, most_bytes));
        else
            excerpt.shown.dropped += event->count;
    }
    return excerpt;
}
