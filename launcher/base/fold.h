/* Text as a lenient reader takes it. A rule that holds something back compares this way, since the
 * tool may be such a reader. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

/* In one letter case and in Unicode's plain forms, less what is invisible and the space around. */
const char *fold_text(Arena *arena, const char *text);
/* The same, less each `_`, `-` and space: some JSON decoders take `orderId` for `order_id`. */
const char *fold_name(Arena *arena, const char *name);
bool names_alike(const char *a, const char *b);
