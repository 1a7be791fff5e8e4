/* Which tools suit a task, by the manifest's `selection`. */
#pragma once

#include "policy/gates/gate.h"

/* Scores them, and leaves the candidates, best first. */
bool rank_offers(const Manifest *manifest, const char *state_folder, const char *task,
                 Offers *offers, Error *error);

/* What is known of one offer. A call counts for less as it ages. */
typedef struct {
    double relevance; /* from 0, with no upper end */
    double calls;
    double successes;
    double measured_calls; /* whose output was gathered */
    double bytes;
} Merit;

/* Each fills its part of one Merit for each offer. */
bool weigh_relevance(Offers offers, const char *task, Merit *merits, Error *error);
bool weigh_experience(Offers offers, const char *state_folder, uint64_t half_life_ms, Merit *merits,
                      Error *error);
