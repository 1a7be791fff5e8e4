#include "audit/journal/chain.h"

#include <inttypes.h>

#include "base/text.h"

#define SEQ ",\"seq\":"
#define PREV ",\"prev\":\""
#define HASH ",\"hash\":\""

enum {
    MOST_DIGITS = 19
};

Head chain_start(void)
{
    Head head = {0};
    memset(head.hash.hex, '0', DIGEST_LENGTH);
    return head;
}

Bytes chain_add(Arena *arena, Head *head, const json_t *record)
{
    SCOPED_MEMORY char *body = json_line(record);
    body[strlen(body) - 1] = '\0'; /* the closing brace */
    const char *covered =
        arena_format(arena, "%s" SEQ "%" PRIu64 PREV "%s\"", body, head->seq + 1, head->hash.hex);
    *head = (Head){head->seq + 1, digest_of(covered, strlen(covered))};
    char *line = arena_format(arena, "%s" HASH "%s\"}\n", covered, head->hash.hex);
    return (Bytes){line, strlen(line)};
}

/* Each of these takes its part off the end of the first `*size` bytes. */
static bool take_text(const char *line, size_t *size, const char *text)
{
    size_t length = strlen(text);
    if (*size < length || memcmp(line + *size - length, text, length) != 0)
        return false;
    *size -= length;
    return true;
}

static bool take_digest(const char *line, size_t *size, const char *key, Digest *digest)
{
    if (!take_text(line, size, "\"") || *size < DIGEST_LENGTH)
        return false;
    *size -= DIGEST_LENGTH;
    memcpy(digest->hex, line + *size, DIGEST_LENGTH);
    return strspn(digest->hex, "0123456789abcdef") == DIGEST_LENGTH && take_text(line, size, key);
}

bool chain_read_trailer(const char *line, size_t size, Trailer *trailer)
{
    *trailer = (Trailer){0};
    if (!take_text(line, &size, "}") || !take_digest(line, &size, HASH, &trailer->head.hash))
        return false;
    trailer->covered = size;
    if (!take_digest(line, &size, PREV, &trailer->prev))
        return false;
    size_t end = size;
    while (size && end - size < MOST_DIGITS && line[size - 1] >= '0' && line[size - 1] <= '9')
        size--;
    trailer->head.seq = size < end ? strtoull(line + size, NULL, 10) : 0;
    return trailer->head.seq && take_text(line, &size, SEQ);
}
