/* The terms of one tool. */
#pragma once

#include "ci/diff/terms.h"

void list_tool(const Collector *collector, const Tool *tool);
