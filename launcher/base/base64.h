/* Base64, with its padding. */
#pragma once

#include "base/file.h"

char *base64_of(Arena *arena, const void *data, size_t size);
/* `data` is NULL where the text is none. */
Bytes base64_bytes(Arena *arena, const char *text);
