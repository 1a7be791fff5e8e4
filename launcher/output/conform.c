#include "output/conform.h"

#include "policy/schema/schema.h"

enum {
    MOST_VALUES = 1000000, /* in one piece, each of which takes some 200 bytes while it is parsed */
    WORK_FOR_A_BYTE = 8,
};

static bool is_small_enough(Span text)
{
    size_t values = 0;
    for (const char *at = text.start; span_size(text) > MOST_VALUES && at < text.end;) {
        values += *at == ',' || *at == '[' || *at == '{';
        at = *at == '"' ? scan_value(at, NULL) : at + 1;
    }
    return values <= MOST_VALUES;
}

static bool piece_conforms(Piece *piece, Span text, Error *error)
{
    const size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES;
    json_error_t fault;
    if (!is_small_enough(text))
        return fail_at(error, REASON_OUTPUT_MISMATCH, piece->schema->line,
                       "the output has over the limit of 1,000,000 values for one check");
    SCOPED_JSON json_t *value = json_loadb(text.start, span_size(text), flags, &fault);
    if (!value) /* an integer may have more than 64 bits */
        value = json_loadb(text.start, span_size(text), flags | JSON_DECODE_INT_AS_REAL, &fault);
    if (value)
        return schema_accepts_piece(piece, value, error);
    return fail_at(error, REASON_OUTPUT_MISMATCH, piece->schema->line, "the output must have %s",
                   json_error_code(&fault) == json_error_numeric_overflow
                       ? "no number beyond the range of a double"
                       : "no key twice, and none with a NUL");
}

bool body_conforms(const Body *body, const Schema *schema, Error *error)
{
    Piece piece = {schema, WORK_LIMIT + WORK_FOR_A_BYTE * (int64_t)body->text.size};
    if (body->form == FORM_LINES)
        piece.kind = PIECE_LINE;
    else if (body->form == FORM_LIST && schema_judges_items_alone(schema))
        piece.kind = PIECE_ITEM;
    else
        return piece_conforms(&piece, body_span(body), error);
    for (Span row = {0}; body_next_row(body, &row); piece.index++)
        if (!piece_conforms(&piece, row, error))
            return false;
    return true;
}
