#include "output/bounds.h"

enum {
    SIXTHS = 6 /* of a token */
};

/* Three ASCII characters make a token, as in dense JSON. A Chinese character has three bytes, and
 * so makes one and a half. A control character goes back as \u0000. */
static unsigned sixths_in(unsigned char byte)
{
    return byte > 0x7f ? 3 : byte >= ' ' || byte == '\n' || byte == '\t' || byte == '\r' ? 2 : 12;
}

/* How many of its bytes fit. Takes them off `room`. */
static uint64_t take_tokens(const Buffer *text, uint64_t *room)
{
    size_t size = 0;
    while (size < text->size && sixths_in((unsigned char)text->data[size]) <= *room)
        *room -= sixths_in((unsigned char)text->data[size++]);
    return size;
}

static bool cut_to_tokens(Reply *reply, uint64_t most)
{
    uint64_t room = most * SIXTHS;
    bool has_cut = body_cut(&reply->output, UINT64_MAX, take_tokens(&reply->output.text, &room));
    room = most * SIXTHS;
    take_tokens(&reply->output.text, &room);
    return body_cut(&reply->errors, UINT64_MAX, take_tokens(&reply->errors.text, &room)) || has_cut;
}

bool reply_cut(Reply *reply, Measure measure, uint64_t most)
{
    if (measure == MEASURE_TOKENS)
        return cut_to_tokens(reply, most);
    if (measure == MEASURE_ROWS)
        return body_cut(&reply->output, most, UINT64_MAX);
    bool has_cut = body_cut(&reply->output, UINT64_MAX, most);
    uint64_t taken = measure == MEASURE_BYTES ? reply->output.text.size : 0;
    return body_cut(&reply->errors, UINT64_MAX, most - taken) || has_cut;
}
