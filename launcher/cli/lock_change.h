/* Prints how a tool differs from the lock, for a person to judge. */
#pragma once

#include "base/text.h"

/* `change` is one of lock_changes(). */
void print_lock_change(Arena *arena, const json_t *change, bool shows_added);
