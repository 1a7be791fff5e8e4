/* What the output rules need to know of a call that has a tool. */
#pragma once

#include "call/context.h"
#include "output/reply_rules.h"

ReplyRules reply_rules_of(const Call *call);
/* Whether the output is held in memory, and does not go straight to the caller. */
bool gathers_output(const Call *call);
