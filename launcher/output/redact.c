#include "output/redact.h"

static void add_scrubbed(Buffer *clean, const Scrubber *scrubber, Span text)
{
    Scrub scrub = {scrubber};
    scrub_more(&scrub, text.start, span_size(text), clean);
    scrub_end(&scrub, clean);
}

static void redact_lines(const Body *body, const Scrubber *scrubber, Buffer *clean)
{
    for (Span line = {0}; body_next_row(body, &line);) {
        bool has_end = line.end[-1] == '\n';
        add_scrubbed(clean, scrubber, (Span){line.start, line.end - has_end});
        buffer_add_text(clean, has_end ? "\n" : "");
    }
}

static void redact_scalar(Span written, const Scrubber *scrubber, Buffer *clean)
{
    Span meant;
    SCOPED_JSON json_t *owner = scan_meaning(written, &meant);
    SCOPED(buffer_free) Buffer scrubbed = {0};
    add_scrubbed(&scrubbed, scrubber, meant);
    if (scrubbed.size == span_size(meant) &&
        memcmp(buffer_text(&scrubbed), meant.start, scrubbed.size) == 0)
        buffer_add(clean, written.start, span_size(written));
    else
        scan_add_string(clean, &scrubbed);
}

static void redact_json(const Body *body, const Scrubber *scrubber, Buffer *clean)
{
    Span all = body_span(body);
    for (Span token = {all.start}; token.start < all.end; token.start = token.end) {
        bool is_scalar = strchr("\"-0123456789", *token.start);
        token.end = is_scalar ? scan_value(token.start, NULL) : token.start + 1;
        if (is_scalar)
            redact_scalar(token, scrubber, clean);
        else
            buffer_add(clean, token.start, 1);
    }
}

static void redact_body(Body *body, const Scrubber *scrubber)
{
    Buffer clean = {0};
    (body->form == FORM_TEXT ? redact_lines : redact_json)(body, scrubber, &clean);
    buffer_move(&body->text, &clean);
}

void reply_redact(Reply *reply, const Scrubber *scrubber)
{
    SCOPED_JSON json_t *withheld = reply->withheld;
    reply->withheld = withheld ? scrub_json(scrubber, withheld) : NULL;
    redact_body(&reply->output, scrubber);
    redact_body(&reply->errors, scrubber);
}
