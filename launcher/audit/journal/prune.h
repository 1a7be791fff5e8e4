/* Drops the oldest segments, and leaves a record of that by which the rest still verifies. */
#pragma once

#include "audit/journal/delivery.h"
#include "audit/journal/verify.h"
#include "policy/gates/caller.h"

typedef struct {
    const char *state_folder;
    uint64_t before_ms;
    bool is_dry_run;
    bool is_forced; /* goes on where the journal does not verify, or a destination is behind */
    Progress *progress;
    Caller caller;
} Pruning;

typedef struct {
    bool is_intact;
    Strings segments; /* their names */
    uint64_t bytes;
    Head last;
    Delivery behind; /* which has not had all that is old enough; its `path` is NULL for none */
} Pruned;

/* `decision` says who asks. Unless it is forced, a journal that is not intact is left whole. */
bool journal_prune(Arena *arena, const Pruning *pruning, const json_t *decision, Pruned *pruned,
                   Error *error);
