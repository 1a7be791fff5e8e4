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

/* How many bytes of a stream fit, once `taken` has had its share. */
static uint64_t room_for(const Buffer *text, const Buffer *taken, Measure measure, uint64_t most)
{
    uint64_t sixths = most * SIXTHS;
    if (measure != MEASURE_TOKENS)
        return measure == MEASURE_ROWS ? UINT64_MAX
                                       : most - (measure == MEASURE_BYTES ? taken->size : 0);
    take_tokens(taken, &sixths);
    return take_tokens(text, &sixths);
}

void reply_cut(Reply *reply, Measure measure, uint64_t most, Text limit)
{
    Body *output = &reply->output;
    Body *errors = &reply->errors;
    bool cuts_output = body_cut(output, measure == MEASURE_ROWS ? most : UINT64_MAX,
                                room_for(&output->text, &(Buffer){0}, measure, most));
    bool cuts_errors =
        body_cut(errors, UINT64_MAX, room_for(&errors->text, &output->text, measure, most));
    reply->lacks_rows = reply->lacks_rows || cuts_output;
    reply->is_truncated = reply->is_truncated || cuts_output || cuts_errors;
    if (cuts_output || (cuts_errors && !reply->lacks_rows))
        reply->cut_by = limit;
}
