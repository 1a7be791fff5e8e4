/* The events that a caller is shown, where all of them would flood a model's context. */
#pragma once

#include "audit/journal/events.h"

typedef struct {
    Events shown;                 /* its `dropped` counts the others too */
    uint64_t totals[EVENT_KINDS]; /* of the occurrences that the journal lists */
    bool is_abridged;
} Excerpt;

/* `kinds` has a bit for each EventKind that is wanted, and `most_bytes` is of their JSON. */
Excerpt excerpt_of(Arena *arena, const Events *events, unsigned kinds, size_t most_events,
                   size_t most_bytes);
