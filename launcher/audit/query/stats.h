/* Sums calls up, in groups that share some fields. */
#pragma once

#include "base/text.h"
#include "policy/manifest/conditions.h"

typedef struct Group Group;

/* It starts as zero, but for `by`. */
typedef struct {
    Choices by; /* of CallField */
    Arena arena;
    json_t *places; /* of the groups, from 1 */
    LIST(Group) groups;
} Stats;

/* A CallVisitor. */
bool stats_add(void *stats, json_t *call);
/* One object for each group, the busiest first, with the `top` of each ranking. */
json_t *stats_json(Stats *stats, size_t top);
void stats_free(Stats *stats);
