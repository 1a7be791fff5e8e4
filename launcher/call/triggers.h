/* Keeps the whole input and output of the calls that `audit.triggers` match. */
#pragma once

#include "call/context.h"

#define MOST_KEPT_BYTES (16 * MIB) /* of each stream */
/* Whether what the tool prints has to be copied, in case a trigger matches. */
bool triggers_need_copy(const Call *call);
/* Keeps the whole of a call that a trigger matches, and says so in its last record. `arguments` is
 * what of them may be recorded, or NULL. */
void triggers_apply(Call *call, const json_t *arguments, Strings command, json_t *record);
