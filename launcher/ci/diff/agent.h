/* The terms of one agent, tool by tool, so that a change of groups shows too. */
#pragma once

#include "ci/diff/terms.h"

void list_agent(const Collector *collector, const Agent *agent);
