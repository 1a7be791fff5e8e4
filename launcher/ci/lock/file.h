/* Reads and writes the lock as a whole. */
#pragma once

#include "policy/manifest/model.h"

const char *lock_file_of(Arena *arena, const Manifest *manifest);
/* For the caller to free. One that is missing or broken is empty, and `fault` then says which.
 * One of a later version is NULL, since to write it again would lose what it has. */
json_t *lock_read(Arena *arena, const char *path, const char **fault, Error *error);
/* The same tools always give the same text, and a file that has it is left alone. */
bool lock_write(const char *path, const json_t *lock, Error *error);
