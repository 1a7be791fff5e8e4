/* The terms of a manifest itself, and of each of its tools, agents and stages. */
#pragma once

#include "ci/diff/terms.h"

Entities entities_of(Arena *arena, const Manifest *manifest);
