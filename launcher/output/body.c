#include "output/body.h"

#include <sys/param.h>
#include <unistr.h>

#include "base/scrub.h"

#define NUMBER_CHARACTERS "+-.0123456789eE"

Span body_span(const Body *body)
{
    const char *text = buffer_text(&body->text);
    size_t mark = starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    return (Span){scan_space(text + mark), text + body->text.size};
}

static bool next_line(const Body *body, Span *row)
{
    const char *end = buffer_text(&body->text) + body->text.size;
    row->start = row->end ?: buffer_text(&body->text);
    const char *line_end = memchr(row->start, '\n', (size_t)(end - row->start));
    row->end = line_end ? line_end + 1 : end;
    return row->start < end;
}

bool body_next_row(const Body *body, Span *row)
{
    if (body->form == FORM_TEXT)
        return next_line(body, row);
    const char *at = row->end ? scan_space(row->end) : body_span(body).start;
    if (body->form == FORM_LIST && *at != (row->end ? ',' : '['))
        return false;
    row->start = body->form == FORM_LIST ? scan_space(at + 1) : at;
    row->end = scan_value(row->start, NULL);
    return row->end;
}

static size_t offset_of(const Body *body, const char *at)
{
    return (size_t)(at - body->text.data);
}

static Form flawed(Body *body, const char *flaw, const char *at)
{
    body->flaw = flaw;
    body->flaw_offset = offset_of(body, at);
    return FORM_TEXT;
}

static Form find_form(Body *body)
{
    Span all = body_span(body);
    ScanFault fault = {(const char *)u8_check((const uint8_t *)all.start, span_size(all))};
    size_t values = 0;
    if (fault.at)
        return flawed(body, "it is not UTF-8", fault.at);
    for (const char *at = all.start; at < all.end; values++) {
        const char *end = scan_value(at, &fault);
        at = end ? scan_space(end) : NULL;
        if (fault.is_too_deep)
            return flawed(body, "it nests deeper than the limit of 100 levels", fault.at);
        if (!at || (at < all.end && !memchr(end, '\n', (size_t)(at - end))))
            return flawed(body, "it is not JSON", at ?: fault.at);
    }
    return values != 1 ? FORM_LINES : *all.start == '[' ? FORM_LIST : FORM_VALUE;
}

void body_recount(Body *body)
{
    body->form = body->text.size ? body->form : FORM_LINES;
    body->rows = 0;
    for (Span row = {0}; body_next_row(body, &row);)
        body->rows++;
}

void body_survey(Body *body)
{
    body->form = find_form(body);
    body_recount(body);
}

static const char *closing_of(const Body *body)
{
    return body->form == FORM_LIST ? "]\n" : body->form == FORM_TEXT ? "" : "\n";
}

void body_mend(Body *body)
{
    const char *end = NULL;
    body->form = FORM_LIST;
    for (Span row = {0}; body_next_row(body, &row) && *scan_space(row.end) == ',';)
        end = row.end;
    const char *first = body_span(body).start;
    if (end && !scan_value(first, NULL)) {
        buffer_cut(&body->text, offset_of(body, end));
        buffer_add_text(&body->text, closing_of(body));
    } else if ((end = memrchr(buffer_text(&body->text), '\n', body->text.size))) {
        buffer_cut(&body->text, offset_of(body, end + 1));
    }
}

static const char *past_marked_number(const char *at)
{
    const char *end = at + strspn(at, NUMBER_CHARACTERS);
    while (starts_with(end, REDACTED))
        end += strlen(REDACTED) + strspn(end + strlen(REDACTED), NUMBER_CHARACTERS);
    return end;
}

void body_quote_markers(Body *body)
{
    Span all = body_span(body);
    if (body->form != FORM_TEXT || !strstr(all.start, REDACTED) || !strchr("{[", *all.start) ||
        starts_with(all.start, REDACTED))
        return;
    SCOPED(body_free) Body quoted = {0};
    for (Span token = {all.start}; token.start < all.end; token.start = token.end) {
        bool is_string = *token.start == '"';
        token.end = is_string ? scan_value(token.start, NULL) : past_marked_number(token.start);
        if (!token.end)
            return;
        token.end += token.end == token.start;
        if (!is_string && memchr(token.start + 1, ']', span_size(token) - 1))
            buffer_add_text(&quoted.text, "\"" REDACTED "\"");
        else
            buffer_add(&quoted.text, token.start, span_size(token));
    }
    body_survey(&quoted);
    if (quoted.form == FORM_TEXT)
        return;
    buffer_move(&body->text, &quoted.text);
    *body = (Body){body->text, quoted.form, quoted.rows};
}

static size_t start_of_character(const char *text, size_t at)
{
    for (int i = 0; i < 3 && at && (text[at] & 0xc0) == 0x80; i++)
        at--;
    return at;
}

bool body_cut(Body *body, uint64_t most_rows, uint64_t most_bytes)
{
    if (body->rows <= most_rows && body->text.size <= most_bytes)
        return false;
    const char *closing = closing_of(body);
    uint64_t all_rows = body->rows;
    size_t size = 0;
    body->rows = 0;
    if (body->form == FORM_LIST && !all_rows) {
        buffer_cut(&body->text, 0);
        buffer_add_text(&body->text, most_bytes < strlen("[]") ? "" : "[]");
        body_recount(body);
        return false;
    }
    for (Span row = {0}; body->rows < most_rows && body_next_row(body, &row) &&
                         offset_of(body, row.end) + strlen(closing) <= most_bytes;
         body->rows++)
        size = offset_of(body, row.end);
    if (body->form == FORM_TEXT && !size && most_rows) {
        size = start_of_character(body->text.data, MIN(most_bytes, body->text.size));
        body->rows = size > 0;
    }
    buffer_cut(&body->text, size);
    buffer_add_text(&body->text, size ? closing : "");
    body->form = size ? body->form : FORM_LINES;
    return body->rows < all_rows || body->form == FORM_TEXT;
}

void body_free(Body *body)
{
    buffer_free(&body->text);
    *body = (Body){0};
}
