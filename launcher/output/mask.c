#include "output/mask.h"

#include <sys/param.h>
#include <unistr.h>

#include "base/digest.h"

/* Of a phone number's 11 characters, 3 and 4 stay. A shorter value keeps the same share, and a
 * longer one no more. */
enum {
    USUAL_LENGTH = 11,
    USUAL_HEAD = 3,
    USUAL_TAIL = 4,
};

static void add_starred(Buffer *masked, Span text, bool keeps_ends)
{
    const uint8_t *at = (const uint8_t *)text.start;
    size_t length = u8_mbsnlen(at, span_size(text));
    size_t share = keeps_ends ? MIN(length, USUAL_LENGTH) : 0;
    size_t head = share * USUAL_HEAD / USUAL_LENGTH;
    size_t tail = share * USUAL_TAIL / USUAL_LENGTH;
    for (size_t i = 0; i < length; i++) {
        ucs4_t character;
        size_t size = (size_t)u8_mbtouc(&character, at, (size_t)((const uint8_t *)text.end - at));
        if (i < head || i >= length - tail)
            buffer_add(masked, at, size);
        else
            buffer_add_text(masked, "*");
        at += size;
    }
}

void mask_value(Buffer *output, Span value, MaskKind kind, const char *key)
{
    if (*value.start == 't' || *value.start == 'f') { /* its length or its hash would tell */
        buffer_add_text(output, "\"****\"");
        return;
    }
    SCOPED_JSON json_t *owner = scan_decode(value, &value);
    SCOPED(buffer_free) Buffer masked = {0};
    if (kind == MASK_HASH)
        buffer_add(&masked, digest_keyed(key, value.start, span_size(value)).hex, HASH_DIGITS);
    else
        add_starred(&masked, value, kind == MASK_MIDDLE);
    scan_add_string(output, &masked);
}
