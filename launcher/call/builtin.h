/* Carries out a call of a built-in tool. */
#pragma once

#include "call/context.h"

/* For a call whose tool the manifest lacks, with signals blocked. If that is a built-in tool, its
 * outcome replaces the refusal. */
void builtin_serve(Call *call, Error *outcome);
/* Makes the answer the call's output. It may hold a token, so this comes after the last record. */
void builtin_hand_over(Call *call);
