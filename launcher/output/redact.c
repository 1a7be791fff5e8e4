#include "output/redact.h"

static void add_scrubbed(Buffer *clean, Scrub *scrub, Span text)
{
    scrub_more(scrub, text.start, span_size(text), clean);
    scrub_end(scrub, clean);
}

static void redact_lines(const Body *body, Scrub *scrub, Buffer *clean)
{
    for (Span line = {0}; body_next_row(body, &line);) {
        bool has_end = line.end[-1] == '\n';
        add_scrubbed(clean, scrub, (Span){line.start, line.end - has_end});
        buffer_add_text(clean, has_end ? "\n" : "");
    }
}

static void redact_scalar(Span written, Scrub *scrub, Buffer *clean)
{
    Span decoded;
    SCOPED_JSON json_t *owner = scan_decode(written, &decoded);
    SCOPED(buffer_free) Buffer scrubbed = {0};
    add_scrubbed(&scrubbed, scrub, decoded);
    if (scrubbed.size == span_size(decoded) &&
        memcmp(buffer_text(&scrubbed), decoded.start, scrubbed.size) == 0)
        buffer_add(clean, written.start, span_size(written));
    else
        scan_add_string(clean, &scrubbed);
}

static void redact_json(const Body *body, Scrub *scrub, Buffer *clean)
{
    Span all = body_span(body);
    buffer_add(clean, body->text.data, (size_t)(all.start - buffer_text(&body->text)));
    for (Span token = {all.start}; token.start < all.end; token.start = token.end) {
        bool is_scalar = strchr("\"-0123456789", *token.start);
        token.end = is_scalar ? scan_value(token.start, NULL) : token.start + 1;
        if (is_scalar)
            redact_scalar(token, scrub, clean);
        else
            buffer_add(clean, token.start, 1);
    }
}

static void redact_body(Body *body, Scrub *scrub)
{
    Buffer clean = {0};
    (body->form == FORM_TEXT ? redact_lines : redact_json)(body, scrub, &clean);
    buffer_move(&body->text, &clean);
}

void reply_redact(Reply *reply, const Scrubber *scrubber)
{
    SCOPED_JSON json_t *withheld = reply->withheld;
    reply->withheld = withheld ? scrub_json(scrubber, withheld) : NULL;
    Scrub scrub = {scrubber};
    redact_body(&reply->output, &scrub);
    redact_body(&reply->errors, &scrub);
    redact_body(&reply->structured, &scrub);
    redact_body(&reply->attachments, &scrub);
    reply->doubts += scrub.doubts;
}
