/* What a tool prints, through each output rule. */
#include "output/conform.h"
#include "output/filter.h"
#include "output/framing.h"
#include "output/redact.h"
#include "support.h"

#define SECRET "s3cr\"et/value"

static const char MANIFEST[] = "reach:\n"
                               "  tools:\n"
                               "  - name: t\n"
                               "    fields_whitelist: [id, phone, card, pin, address.city]\n"
                               "    mask: {phone: middle, card: hash, pin: full}\n"
                               "    output_schema: {items: {required: [id]}}\n";

/* Half of a surrogate pair is JSON, though jansson refuses it. */
static void expect_valid_rows(const Body *body)
{
    for (Span row = {0}; body->form != FORM_TEXT && body_next_row(body, &row);)
        expect(is_json(row.start, span_size(row)) || strcasestr(row.start, "\\ud"));
}

static void expect_only_listed(const json_t *value)
{
    const char *key;
    json_t *member;
    for (size_t i = 0; i < json_array_size(value); i++)
        expect_only_listed(json_array_get(value, i));
    json_object_foreach((json_t *)value, key, member)
        expect(strings_contain(
            (Strings){(const char *[]){"id", "phone", "card", "pin", "address"}, 5}, key));
}

static void filter(const Tool *tool, Body *body)
{
    SCOPED_JSON json_t *removed = json_object();
    SCOPED_JSON json_t *returned = json_object();
    body_conforms(body, &tool->output.output_schema, &(Error){0});
    filter_apply(&(Filter){&tool->output.view, false, "key", MIB, removed, returned}, body);
    expect_valid_rows(body);
    for (Span row = {0}; body_next_row(body, &row);) {
        SCOPED_JSON json_t *value = json_loadb(row.start, span_size(row), JSON_ALLOW_NUL, NULL);
        expect_only_listed(value);
    }
}

/* Where a stream is broken into pieces makes no difference. */
static void scrub(const Scrubber *scrubber, Bytes input, Buffer *clean)
{
    SCOPED(buffer_free) Buffer in_pieces = {0};
    Scrub whole = {scrubber};
    Scrub broken = {scrubber};
    scrub_more(&whole, input.data, input.size, clean);
    scrub_end(&whole, clean);
    for (size_t at = 0; at < input.size; at++)
        scrub_more(&broken, input.data + at, 1, &in_pieces);
    scrub_end(&broken, &in_pieces);
    expect(clean->size == in_pieces.size &&
           memcmp(buffer_text(clean), buffer_text(&in_pieces), clean->size) == 0);
    expect(!memmem(buffer_text(clean), clean->size, SECRET, strlen(SECRET)));
}

/* No JSON value is split, but for a number, a string or a word that stands alone. */
static void frame(Bytes input)
{
    SCOPED(body_free) Body all = {0};
    SCOPED(body_free) Body start = {0};
    Framing framing = {0};
    buffer_add(&all.text, input.data, input.size);
    buffer_add(&start.text, input.data, input.size / 2);
    framing_advance(&framing, &start.text);
    buffer_cut(&start.text, framing.whole);
    body_classify(&all);
    body_classify(&start);
    expect(all.form == FORM_TEXT || start.form != FORM_TEXT);
}

void fuzz(Arena *arena, Bytes input)
{
    SCOPED(reply_free) Reply reply = {0};
    Body *body = &reply.output;
    Scrubber scrubber = {0};
    scrubber_add(&scrubber, arena, SECRET);
    scrubber_add(&scrubber, arena, "12345678");
    scrubber_add(&scrubber, arena, "11");
    scrub(&scrubber, input, &body->text);
    if (input.size % 8 == 0)
        body_drop_partial_row(body);
    body_classify(body);
    body_quote_markers(body);
    expect_valid_rows(body);
    if (body->form != FORM_TEXT && input.size % 2)
        filter(fixed_manifest(MANIFEST)->tools.items, body);

    Scrubber redacted = {0};
    scrubber_add(&redacted, arena, "4321");
    reply_redact(&reply, &redacted);
    expect_valid_rows(body);
    bool is_json_output = body->form != FORM_TEXT;
    body_cut(body, (Room){3, input.size * 3 / 4}, 3, true);
    expect(body->rows <= 3 && body->text.size <= input.size * 3 / 4);
    expect_valid_rows(body);
    body_classify(body);
    expect(!is_json_output || body->form != FORM_TEXT);
    frame(input);
}
