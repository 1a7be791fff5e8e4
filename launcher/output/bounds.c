#include "output/bounds.h"

#include <sys/param.h>

#include "output/measure.h"

uint64_t most_gathered_bytes(const OutputRules *rules)
{
    return MAX(64 * MIB, 2 * rules->payload.value);
}

/* How many bytes of a stream fit, once what has been sent and the output have had their share. */
static uint64_t room_for(const Reply *reply, const Body *body, Measure measure, uint64_t most)
{
    const Sent *sent = &reply->sent;
    bool is_output = body == &reply->output;
    const Buffer *before = is_output ? &(Buffer){0} : &reply->output.text;
    switch (measure) {
    case MEASURE_EACH_STREAM:
        return less(most, is_output ? sent->output_bytes : sent->error_bytes);
    case MEASURE_BYTES:
        return less(most, sent->output_bytes + sent->error_bytes + before->size);
    case MEASURE_TOKENS:
        most = less(most * SIXTHS, sent->token_sixths + token_sixths(before));
        return take_tokens(&body->text, &most);
    case MEASURE_ESCAPED:
        take_escaped(before, &most);
        return take_escaped(&body->text, &most);
    default:
        return UINT64_MAX;
    }
}

/* What follows a list that is cut may take more tokens than what has gone, hence the loop. */
static bool cut_output(Reply *reply, Measure measure, uint64_t most)
{
    Body *output = &reply->output;
    const Sent *sent = &reply->sent;
    uint64_t rows =
        measure == MEASURE_ROWS ? less(most + sent->is_mid_line, sent->rows) : UINT64_MAX;
    uint64_t bytes = room_for(reply, output, measure, most);
    bool has_cut = false;
    do
        has_cut |=
            body_cut(output, (Room){rows, bytes}, measure == MEASURE_ROWS ? most : UINT64_MAX,
                     !sent->rows || sent->is_mid_line);
    while ((bytes = room_for(reply, output, measure, most)) < output->text.size);
    return has_cut;
}

void reply_cut(Reply *reply, Measure measure, uint64_t most, Text limit)
{
    Body *errors = &reply->errors;
    bool cuts_output = cut_output(reply, measure, most);
    bool cuts_errors = body_cut(errors, (Room){UINT64_MAX, room_for(reply, errors, measure, most)},
                                UINT64_MAX, true);
    reply->lacks_rows = reply->lacks_rows || cuts_output;
    reply->is_truncated = reply->is_truncated || cuts_output || cuts_errors;
    if (cuts_output || (cuts_errors && !reply->lacks_rows))
        reply->cut_by = limit;
}
