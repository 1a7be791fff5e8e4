/* From what the tool has printed, or an earlier call has kept, to what goes back. */
#pragma once

#include "call/context.h"

/* Applies the rules that are the tool's own. */
void shape_reply(Call *call);
/* For a gathered reply: applies the session's limits. */
void finish_reply(Call *call);
