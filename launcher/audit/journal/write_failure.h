/* A failure to write the journal cannot go into the journal. It leaves a file in the state folder,
 * whose time tells of it even where the disk has no room for its text. */
#pragma once

#include "base/error.h"

/* Does what it can, and is false, to be returned. */
bool write_failure_note(const char *state_folder, const Error *failure);
/* When the last one was left, or 0; and what it says, if anything. */
uint64_t write_failure_read(Arena *arena, const char *state_folder, const char **message);
