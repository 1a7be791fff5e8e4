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

bool body_is_utf8(const Body *body)
{
    return body->form != FORM_TEXT ||
           !u8_check((const uint8_t *)buffer_text(&body->text), body->text.size);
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

static Form not_json(Body *body, const char *json_error, const char *at)
{
    body->json_error = json_error;
    body->json_error_offset = offset_of(body, at);
    return FORM_TEXT;
}

static Form find_form(Body *body)
{
    Span all = body_span(body);
    ScanFault fault = {(const char *)u8_check((const uint8_t *)all.start, span_size(all))};
    size_t values = 0;
    if (fault.at)
        return not_json(body, "it is not UTF-8", fault.at);
    for (const char *at = all.start; at < all.end; values++) {
        const char *end = scan_value(at, &fault);
        at = end ? scan_space(end) : NULL;
        if (fault.is_too_deep)
            return not_json(body, "it nests deeper than the limit of 100 levels", fault.at);
        if (!at || (at < all.end && !memchr(end, '\n', (size_t)(at - end))))
            return not_json(body, "it is not JSON", at ?: fault.at);
    }
    return values != 1 ? FORM_LINES : *all.start == '[' ? FORM_LIST : FORM_VALUE;
}

/* A line of text, or a JSON value that no other holds. */
typedef struct {
    Span all;
    Span json; /* the same value, or the list or object that the line holds; else zero */
} Part;

/* Where the list or object at `at` ends, with the space after it; NULL if not within its line. */
static const char *past_json(const char *at, Span *json)
{
    json->start = at + strspn(at, " \t");
    json->end = *json->start == '{' || *json->start == '[' ? scan_loosely(json->start) : NULL;
    return json->end && !memchr(json->start, '\n', span_size(*json))
               ? json->end + strspn(json->end, " \t\r")
               : NULL;
}

/* A stray line of log must not free the JSON beside it of the limits. Takes the next list or object
 * of a line that holds nothing else. */
static bool next_json_in_text(const Body *body, Part *part)
{
    const char *text = buffer_text(&body->text);
    const char *start = part->all.end ?: text;
    Span json;
    const char *end = past_json(start, &json);
    const char *rest = end;
    if (start == text || start[-1] == '\n')
        while (rest && rest < text + body->text.size && *rest != '\n')
            rest = past_json(rest, &(Span){0});
    if (rest)
        *part = (Part){{start, end + (*end == '\n')}, json};
    return rest;
}

static bool next_part(const Body *body, Part *part)
{
    if (body->form >= FORM_LIST) {
        bool is_first = !part->all.end;
        part->json = part->all = body_span(body);
        return is_first;
    }
    if (body->form == FORM_TEXT && next_json_in_text(body, part))
        return true;
    bool has_next = body_next_row(body, &part->all);
    part->json = body->form == FORM_TEXT ? (Span){0} : part->all;
    return has_next;
}

void body_recount(Body *body)
{
    body->form = body->text.size ? body->form : FORM_LINES;
    body->rows = body->longest = 0;
    for (Part part = {0}; next_part(body, &part);) {
        RowCount count =
            part.json.start ? rows_count(part.json.start, body->form < FORM_LIST) : (RowCount){1};
        body->rows += count.rows;
        body->longest = MAX(body->longest, count.longest);
    }
}

void body_classify(Body *body)
{
    body->form = find_form(body);
    body_recount(body);
}

/* For a value whose end is missing: returns where its last whole row ends, or NULL. Adds what
 * closes it from there. */
static const char *last_whole_row(const char *at, unsigned depth, Buffer *closing)
{
    bool is_list = *at == '[';
    const char *end = NULL;
    if ((!is_list && *at != '{') || depth > MAX_SCAN_DEPTH)
        return NULL;
    for (;; at = scan_space(end)) {
        at = scan_space(at + 1);
        if (!is_list && (at = *at == '"' ? scan_value(at, NULL) : NULL))
            at = *(at = scan_space(at)) == ':' ? scan_space(at + 1) : NULL;
        const char *next = at ? scan_value(at, NULL) : NULL;
        if (!next || *scan_space(next) != ',')
            break;
        end = next;
    }
    if (!is_list || !end)
        end = at ? last_whole_row(at, depth + 1, closing) : NULL;
    buffer_add_text(closing, is_list ? "]" : "}");
    return end;
}

void body_drop_partial_row(Body *body)
{
    SCOPED(buffer_free) Buffer closing = {0};
    const char *first = body_span(body).start;
    const char *end = scan_value(first, NULL) ? NULL : last_whole_row(first, 0, &closing);
    if (end) {
        buffer_cut(&body->text, offset_of(body, end));
        buffer_add_line(&body->text, "%s", closing.data);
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
    body_classify(&quoted);
    if (quoted.form == FORM_TEXT)
        return;
    buffer_move(&body->text, &quoted.text);
    *body = (Body){body->text, quoted.form, quoted.rows, quoted.longest};
}

static size_t start_of_character(const char *text, size_t at)
{
    for (int i = 0; i < 3 && at && (text[at] & 0xc0) == 0x80; i++)
        at--;
    return at;
}

/* Returns how many of the part's rows fit. */
static uint64_t cut_part(const Body *body, RowCut *cut, Part part, Room room)
{
    if (!part.json.start) {
        bool fits = room.rows && span_size(part.all) <= room.bytes;
        buffer_add(&cut->kept, part.all.start, fits ? span_size(part.all) : 0);
        cut->has_dropped |= !fits;
        return fits;
    }
    size_t tail = (size_t)(part.all.end - part.json.end);
    size_t head = (size_t)(part.json.start - part.all.start);
    room.bytes = less(room.bytes, head + tail);
    buffer_add(&cut->kept, part.all.start, head);
    uint64_t rows = rows_cut(cut, part.json.start, body->form < FORM_LIST, room);
    buffer_add(&cut->kept, part.json.end, tail);
    return rows;
}

bool body_cut(Body *body, Room most, uint64_t most_items, bool may_split)
{
    if (body->rows <= most.rows && body->longest <= most_items && body->text.size <= most.bytes)
        return false;
    if (body->form == FORM_LIST && !body->rows) {
        buffer_cut(&body->text, 0);
        buffer_add_text(&body->text, most.bytes < strlen("[]") ? "" : "[]");
        body_recount(body);
        return false;
    }
    const char *closing = body->form == FORM_TEXT ? "" : "\n";
    const char *copied = body->text.data;
    RowCut cut = {.most_items = most_items};
    uint64_t rows = 0;
    for (Part part = {0}; next_part(body, &part); copied = part.all.end) {
        size_t size = cut.kept.size;
        buffer_add(&cut.kept, copied, (size_t)(part.all.start - copied));
        Room room = {most.rows - rows, less(most.bytes, cut.kept.size + strlen(closing))};
        uint64_t kept = cut_part(body, &cut, part, room);
        rows += kept;
        if (!kept)
            buffer_cut(&cut.kept, size);
        if (!kept || (cut.has_dropped && body->form < FORM_LIST && part.json.start &&
                      kept < rows_count(part.json.start, true).rows))
            break;
    }
    if (body->form == FORM_TEXT && !rows && most.rows && may_split) {
        buffer_add(&cut.kept, body->text.data,
                   start_of_character(body->text.data, MIN(most.bytes, body->text.size)));
        rows = cut.kept.size > 0;
    }
    buffer_add_text(&cut.kept, rows ? closing : "");
    buffer_move(&body->text, &cut.kept);
    body->rows = rows;
    body->has_shorter_lists |= cut.has_shortened;
    body->longest = rows ? MIN(body->longest, most_items) : 0;
    body->form = rows ? body->form : FORM_LINES;
    return cut.has_dropped;
}

void body_free(Body *body)
{
    buffer_free(&body->text);
    *body = (Body){0};
}
