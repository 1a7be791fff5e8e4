/* The user that a tool runs as. */
#pragma once

#include "policy/plan/plan.h"

/* `setting` is where the name comes from, for a message. */
bool account_find(Arena *arena, Text user, const char *setting, Account *account, Error *error);
