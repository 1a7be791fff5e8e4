/* How far an export, or the alerts for one destination, have come through a journal, so that a
 * prune can wait for them; and until when that destination has asked to be left alone. */
#pragma once

#include "audit/journal/reader.h"

typedef struct {
    const char *to;      /* names the destination to people */
    const char *journal; /* the folder */
    Digest identity;     /* of the journal that `seq` is about */
    uint64_t seq;
    uint64_t not_before_ms;
    const char *path; /* where this is kept; NULL where it cannot be */
} Delivery;

/* `to` and `journal` are set. `key` tells the destination from all others of that journal. From
 * here on a prune waits for it. */
bool delivery_open(Delivery *delivery, Arena *arena, const char *state_folder, const char *key,
                   Error *error);
/* A failure of these two only makes a prune wait longer, or a later run ask too soon. */
void delivery_advance(Delivery *delivery, Digest identity, uint64_t seq);
void delivery_postpone(Delivery *delivery, uint64_t until_ms);
/* Forgets the other tables of its database that have never had a record, as a mistyped one. */
void delivery_forget_false_starts(const Delivery *delivery);

/* The destination that has had least of the journal. Its `path` is NULL where there is none. */
Delivery delivery_furthest_behind(Arena *arena, const char *state_folder, const Reader *reader);
