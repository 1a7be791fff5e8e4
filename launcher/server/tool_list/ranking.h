/* Which tools suit a task, by the manifest's `selection`. */
#pragma once

#include "policy/gates/gate.h"

/* Scores them, and leaves the candidates, best first. */
bool rank_tools(const Manifest *manifest, const char *state_folder, const char *task,
                AvailableTools *tools, Error *error);
