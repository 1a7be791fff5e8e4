/* ECMA-262's regular expressions, with the `u` flag, in PCRE2's words. */
#pragma once

#include "base/memory.h"

/* Keeps the meaning of what ECMA-262 allows, for a search. All else stays as it is, for PCRE2 to
 * read or refuse. */
const char *ecma_to_pcre(Arena *arena, const char *pattern);
