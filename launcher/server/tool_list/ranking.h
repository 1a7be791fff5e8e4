/* Which tools suit a task, by the manifest's `selection`. */
#pragma once

#include "policy/gates/gate.h"

/* Scores them, and leaves the candidates, best first. */
bool rank_offers(const Manifest *manifest, const char *state_folder, const char *task,
                 Offers *offers, Error *error);
