#include "output/framing.h"

#include <sys/param.h>

/* Returns whether it can be JSON. Only the brackets are followed; the rules check the rest. */
static bool take_json(Framing *framing, char character)
{
    if (framing->in_string) {
        framing->in_string = framing->in_escape || character != '"';
        framing->in_escape = !framing->in_escape && character == '\\';
        return (unsigned char)character >= ' ';
    }
    framing->in_string = character == '"';
    framing->depth += character == '{' || character == '[';
    framing->depth -= character == '}' || character == ']';
    return character && strchr("\"{}[],: \t\r\n0123456789+-.Etruefalsn", character);
}

void framing_advance(Framing *framing, const Buffer *text)
{
    while (framing->seen < text->size) {
        char next = text->data[framing->seen++];
        if (framing->depth && !take_json(framing, next)) {
            framing->depth = 0;
            framing->in_string = framing->in_escape = false;
            framing->in_text = true;
        } else if (!framing->depth && !framing->in_text &&
                   !strchr(" \t\r\n]}" BYTE_ORDER_MARK, next)) {
            framing->parts++;
            framing->depth = next == '{' || next == '[';
            framing->in_text = !framing->depth;
            framing->has_json |= framing->depth;
        }
        if (next == '\n' && !framing->depth) {
            framing->whole = framing->seen;
            framing->in_text = false;
        }
    }
}

void framing_drop(Framing *framing, size_t size)
{
    framing->seen -= size;
    if (!framing->seen && framing->depth) /* it was no JSON after all */
        *framing = (Framing){.parts = framing->parts, .has_json = true};
    framing->whole -= MIN(size, framing->whole);
}
