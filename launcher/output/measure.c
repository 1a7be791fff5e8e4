#include "output/measure.h"

#include <string.h>
#include <unistr.h>

/* Three ASCII characters make a token, as in dense JSON. A Chinese character has three bytes, and
 * so makes one and a half. A control character goes back as \u0000. */
static unsigned sixths_in(unsigned char byte)
{
    return byte > 0x7f ? 3 : byte >= ' ' || byte == '\n' || byte == '\t' || byte == '\r' ? 2 : 12;
}

uint64_t take_tokens(const Buffer *text, uint64_t *room)
{
    size_t size = 0;
    while (size < text->size && sixths_in((unsigned char)text->data[size]) <= *room)
        *room -= sixths_in((unsigned char)text->data[size++]);
    return size;
}

uint64_t token_sixths(const Buffer *text)
{
    uint64_t room = UINT64_MAX;
    take_tokens(text, &room);
    return UINT64_MAX - room;
}

static unsigned escaped_size(ucs4_t character, int bytes)
{
    if (character >= 0x80) /* what is not UTF-8 becomes U+FFFD */
        return (unsigned)(character == 0xfffd ? 3 * bytes : bytes);
    return character && strchr("\"\\\b\f\n\r\t", (int)character) ? 2 : character < ' ' ? 6 : 1;
}

uint64_t take_escaped(const Buffer *text, uint64_t *room)
{
    size_t size = 0;
    while (size < text->size) {
        ucs4_t character;
        int bytes = u8_mbtouc(&character, (const uint8_t *)text->data + size, text->size - size);
        if (escaped_size(character, bytes) > *room)
            break;
        *room -= escaped_size(character, bytes);
        size += (size_t)bytes;
    }
    return size;
}
