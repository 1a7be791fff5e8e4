/* The path of a URL, in the one form in which Reach judges and forwards it. */
#pragma once

#include "base/memory.h"

/* As RFC 3986 has it: no dot segment, no escape of a plain character, and an escape for each that
 * needs one. `path` starts with a slash. */
const char *url_path_normal(Arena *arena, const char *path);
const char *url_path_single_slashes(Arena *arena, const char *path);
/* As one segment. */
const char *url_escape(Arena *arena, const char *text);
/* Once. A % that starts no escape stands for itself, and %00 becomes `for_nul`. */
char *url_unescape(Arena *arena, const char *text, char for_nul);
