#include "base/base64.h"

#include <sodium.h>
#include <string.h>

char *base64_of(Arena *arena, const void *data, size_t size)
{
    size_t room = sodium_base64_ENCODED_LEN(size, sodium_base64_VARIANT_ORIGINAL);
    return sodium_bin2base64(arena_alloc(arena, room), room, data, size,
                             sodium_base64_VARIANT_ORIGINAL);
}

Bytes base64_bytes(Arena *arena, const char *text)
{
    size_t length = strlen(text);
    Bytes bytes = {arena_alloc(arena, length + 1)};
    return sodium_base642bin((unsigned char *)bytes.data, length, text, length, NULL, &bytes.size,
                             NULL, sodium_base64_VARIANT_ORIGINAL) == 0
               ? bytes
               : (Bytes){0};
}
