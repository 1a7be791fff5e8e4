/* Runs the tool in a fresh sandbox, and clears that away. */
#pragma once

#include "call/context.h"

void prepare_launch(Call *call);
/* Runs the tool, and again as often as `retry` says. */
bool launch(Call *call, Error *error);
/* Returns whether nothing of the call is left on the host. */
bool tear_down(Call *call);
