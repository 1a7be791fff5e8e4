#include "output/filter.h"

#include <fnmatch.h>
#include <sys/param.h>
#include <unistr.h>

#include "base/digest.h"
#include "output/fields.h"

#define KEYS_OF_HEADERS                                                                            \
    "*@(col|column|field|head|header|heading|name|key|label|meta|schema)?(s|data)"

enum {
    HASH_DIGITS = 16,
    MOST_COLUMNS = 256,
    MOST_NESTED_STRINGS = 3, /* of JSON in a string, in JSON in a string */
};

/* Of a phone number's 11 characters, 3 and 4 stay. A shorter value keeps the same share, and a
 * longer one no more. */
enum {
    USUAL_LENGTH = 11,
    USUAL_HEAD = 3,
    USUAL_TAIL = 4,
};

/* The masks for the cells of a table whose rows are lists. */
typedef struct {
    size_t count;
    MaskKind of[MOST_COLUMNS];
} Columns;

typedef struct {
    const Filter *filter;
    json_t *fields;    /* true for a listed path, and false for one that only leads to some */
    json_t *masks;     /* the kind for each path, folded */
    size_t most_names; /* in one of those */
    Buffer path;       /* of the member at hand */
    Buffer folded;     /* the same, where there are masks */
    Buffer output;
    Columns columns; /* by the last header that named a masked field */
    size_t masked;   /* values */
    size_t hidden_names;
    uint64_t skipped_bytes; /* bytes of the hashes that were left out */
} Walk;

/* What holds for a value, and for all beneath it. */
typedef struct {
    bool is_listed;
    bool is_member; /* and not a row */
    MaskKind mask;
    bool is_past_limit; /* so far into its list that it is sure to be cut off */
    bool is_item;       /* of a list, or a line */
    bool is_in_cell;
    unsigned nested_strings;
} Context;

static void index_fields(Walk *walk, Texts fields)
{
    for_each(field, fields)
        for (const char *dot = field->text; (dot = strchr(dot, '.')); dot++)
            json_object_setn_new_nocheck(walk->fields, field->text, (size_t)(dot - field->text),
                                         json_false());
    for_each(field, fields)
        json_object_set_new_nocheck(walk->fields, field->text, json_true());
}

static MaskKind mask_at(const Walk *walk, const char *folded, size_t size)
{
    return (MaskKind)json_integer_value(json_object_getn(walk->masks, folded, size));
}

static void index_masks(Walk *walk, Masks masks)
{
    for_each(mask, masks) {
        SCOPED(buffer_free) Buffer folded = {0};
        fields_add_folded(&folded, mask->field.text, strlen(mask->field.text));
        MaskKind kind = walk->filter->masks_fully ? MASK_FULL : (MaskKind)mask->kind.value;
        if (kind > mask_at(walk, folded.data, folded.size))
            json_object_setn_new_nocheck(walk->masks, folded.data, folded.size, json_integer(kind));
        size_t names = 1;
        for (const char *dot = folded.data; (dot = strchr(dot, '.')); dot++)
            names++;
        walk->most_names = MAX(walk->most_names, names);
    }
}

/* The strongest on the names that end at `end`, wherever in the path they start. */
static MaskKind mask_ending_at(const Walk *walk, size_t end)
{
    const char *path = walk->folded.data;
    size_t lowest = end - MIN(end, (size_t)3 * LONGEST_FIELD); /* folding may treble a name */
    MaskKind strongest = MASK_NONE;
    for (size_t start = end + 1, names = 0; start-- > lowest && names < walk->most_names;)
        if (!start || path[start - 1] == '.') {
            MaskKind own = mask_at(walk, path + start, end - start);
            strongest = MAX(strongest, own);
            names++;
        }
    return strongest;
}

/* A name may hold dots of its own, as the columns of a joined table do. */
static MaskKind mask_of_member(Walk *walk, size_t name_at, MaskKind inherited)
{
    Buffer *folded = &walk->folded;
    size_t end = folded->size;
    if (!walk->most_names)
        return inherited;
    fields_add_folded(folded, walk->path.data + name_at, walk->path.size - name_at);
    do {
        const char *dot =
            end < folded->size ? memchr(folded->data + end + 1, '.', folded->size - end - 1) : NULL;
        end = dot ? (size_t)(dot - folded->data) : folded->size;
        MaskKind own = mask_ending_at(walk, end);
        inherited = MAX(inherited, own);
    } while (end < folded->size);
    return inherited;
}

static void extend_path(Walk *walk, Span name, bool is_nested)
{
    buffer_add_text(&walk->path, is_nested ? "." : "");
    SCOPED_JSON json_t *owner = scan_decode(name, &name);
    buffer_add(&walk->path, name.start, span_size(name));
}

static void note(const Walk *walk, json_t *names)
{
    fields_note(names, walk->path.data, walk->path.size);
}

static void add_starred(Buffer *masked, Span text, bool keeps_ends)
{
    const uint8_t *at = (const uint8_t *)text.start;
    size_t length = u8_mbsnlen(at, span_size(text));
    size_t share = keeps_ends ? MIN(length, USUAL_LENGTH) : 0;
    size_t head = share * USUAL_HEAD / USUAL_LENGTH;
    size_t tail = share * USUAL_TAIL / USUAL_LENGTH;
    for (size_t i = 0; i < length; i++) {
        ucs4_t character;
        size_t size = (size_t)u8_mbtouc(&character, at, (size_t)((const uint8_t *)text.end - at));
        if (i < head || i >= length - tail)
            buffer_add(masked, at, size);
        else
            buffer_add_text(masked, "*");
        at += size;
    }
}

/* Adds what stands for a string, a number or a boolean: a JSON string. `key` is for MASK_HASH. */
static void mask_value(Buffer *output, Span value, MaskKind kind, const char *key)
{
    if (*value.start == 't' || *value.start == 'f') { /* its length or its hash would tell */
        buffer_add_text(output, "\"****\"");
        return;
    }
    SCOPED_JSON json_t *owner = scan_decode(value, &value);
    SCOPED(buffer_free) Buffer masked = {0};
    if (kind == MASK_HASH)
        buffer_add(&masked, digest_keyed(key, value.start, span_size(value)).hex, HASH_DIGITS);
    else
        add_starred(&masked, value, kind == MASK_MIDDLE);
    scan_add_string(output, &masked);
}

/* A hash is slow and may be longer than its value, so none is made that is sure to be cut off. */
static void add_masked(Walk *walk, Span value, Context context)
{
    walk->masked++;
    if (context.mask != MASK_HASH || !context.is_past_limit) {
        mask_value(&walk->output, value, context.mask, walk->filter->mask_key);
        return;
    }
    buffer_add_text(&walk->output, "\"\"");
    walk->skipped_bytes += HASH_DIGITS;
}

/* A key within a masked field may be the very data. The number keeps such keys apart. */
static void add_name(Walk *walk, Span written, size_t decoded_at, MaskKind mask)
{
    char hidden[sizeof "\"*18446744073709551615\""];
    if (!mask || looks_like_name(walk->path.data + decoded_at, walk->path.size - decoded_at)) {
        buffer_add(&walk->output, written.start, span_size(written));
        return;
    }
    snprintf(hidden, sizeof hidden, "\"*%zu\"", ++walk->hidden_names);
    buffer_add_text(&walk->output, hidden);
}

/* Each of these takes the start of a value or a member, and returns its end. */
static const char *walk_value(Walk *walk, const char *at, Context context);

static const char *walk_member(Walk *walk, const char *at, Context outer)
{
    const Filter *filter = walk->filter;
    Span name = {at, scan_value(at, NULL)};
    size_t name_at = walk->path.size;
    size_t folded_at = walk->folded.size;
    extend_path(walk, name, outer.is_member);
    at = scan_space(scan_space(name.end) + 1);

    const json_t *rule = outer.is_listed || walk->path.size > LONGEST_FIELD
                             ? NULL
                             : json_object_getn(walk->fields, walk->path.data, walk->path.size);
    bool is_listed = outer.is_listed || json_is_true(rule);
    if (is_listed || (rule && (*at == '{' || *at == '['))) {
        if (is_listed && !(outer.is_listed && outer.is_member))
            note(walk, filter->returned);
        add_name(walk, name, name_at + outer.is_member, outer.mask);
        buffer_add_text(&walk->output, ":");
        at = walk_value(walk, at,
                        (Context){is_listed, true, mask_of_member(walk, name_at, outer.mask),
                                  outer.is_past_limit, .is_in_cell = outer.is_in_cell,
                                  .nested_strings = outer.nested_strings});
    } else {
        note(walk, filter->removed);
        at = scan_value(at, NULL);
    }
    buffer_cut(&walk->path, name_at);
    buffer_cut(&walk->folded, folded_at);
    return at;
}

/* A column is given by its name, or by an object with a `name`. Zero for any other value. */
static Span name_of_column(const char *at)
{
    bool is_named = *at != '{';
    while (!is_named && *at != '}' && *(at = scan_space(at + 1)) != '}') {
        is_named = starts_with(at, "\"name\"");
        at = scan_space(scan_space(scan_value(at, NULL)) + 1);
        at = is_named ? at : scan_space(scan_value(at, NULL));
    }
    return is_named && *at == '"' ? (Span){at, scan_value(at, NULL)} : (Span){0};
}

static MaskKind mask_of_column(Walk *walk, Span name)
{
    if (span_size(name) > LONGEST_FIELD)
        return MASK_NONE;
    size_t name_at = walk->path.size;
    size_t folded_at = walk->folded.size;
    extend_path(walk, name, true);
    MaskKind mask = mask_of_member(walk, name_at, MASK_NONE);
    buffer_cut(&walk->path, name_at);
    buffer_cut(&walk->folded, folded_at);
    return mask;
}

/* Takes the list for a header if it is all names. One among the rows adds to the masks, since it
 * may be a row after all. */
static void read_header(Walk *walk, const char *at, bool is_among_rows)
{
    Columns columns = {0};
    bool has_mask = false;
    for (at = scan_space(at + 1); *at != ']'; at = scan_space(at + (*at == ','))) {
        Span name = is_among_rows && *at != '"' ? (Span){0} : name_of_column(at);
        if (!name.end || columns.count == MOST_COLUMNS ||
            (is_among_rows && walk->columns.count &&
             !looks_like_name(name.start + 1, span_size(name) - 2)))
            return;
        has_mask |= (columns.of[columns.count++] = mask_of_column(walk, name)) != MASK_NONE;
        at = scan_space(scan_value(at, NULL));
    }
    for (size_t i = 0; is_among_rows && i < walk->columns.count; i++)
        columns.of[i] = MAX(columns.of[i], walk->columns.of[i]);
    columns.count = is_among_rows ? MAX(columns.count, walk->columns.count) : columns.count;
    if (has_mask)
        walk->columns = columns;
    else if (!is_among_rows && ends_with(buffer_text(&walk->folded), "columns"))
        walk->columns.count = 0;
}

/* Whether the list is a row under a header. It may be a header itself. */
static bool is_table_row(Walk *walk, const char *at, Context context)
{
    if (!walk->most_names || context.is_in_cell)
        return false;
    bool has_header = walk->columns.count;
    const char *key = buffer_text(&walk->folded) + less(walk->folded.size, strlen("column_names"));
    if (context.is_item || fnmatch(KEYS_OF_HEADERS, key, FNM_EXTMATCH) == 0)
        read_header(walk, at, context.is_item);
    return has_header && context.is_item;
}

static const char *walk_members(Walk *walk, const char *at, Context context)
{
    Buffer *output = &walk->output;
    bool is_object = *at == '{';
    size_t start = output->size;
    bool has_cells = !is_object && is_table_row(walk, at, context);
    const MaskKind inherited = context.mask;
    size_t column = 0;
    context.is_item = true;
    context.is_in_cell |= has_cells;
    buffer_add(output, at, 1);
    for (at = scan_space(at + 1); *at != '}' && *at != ']'; at = scan_space(at + (*at == ','))) {
        size_t size = output->size;
        context.mask = has_cells && column < walk->columns.count
                           ? MAX(inherited, walk->columns.of[column])
                           : inherited;
        column++;
        context.is_past_limit |= !is_object && size - start > walk->filter->most_bytes;
        at = scan_space((is_object ? walk_member : walk_value)(walk, at, context));
        if (output->size > size)
            buffer_add_text(output, ",");
    }
    if (output->data[output->size - 1] == ',')
        buffer_cut(output, output->size - 1);
    buffer_add(output, at, 1);
    return at + 1;
}

/* Adds a string that holds JSON with a masked field. Returns false for any other value. */
static bool add_quoted_json(Walk *walk, Span value, Context context)
{
    const char *first = scan_space(value.start + 1);
    Span json;
    SCOPED_JSON json_t *owner = walk->most_names && *value.start == '"' && strchr("{[\\", *first)
                                    ? scan_decode(value, &json)
                                    : NULL;
    const char *start = owner ? scan_space(json.start) : "";
    const char *end = *start == '{' || *start == '[' ? scan_value(start, NULL) : NULL;
    if (!end || scan_space(end) != json.end)
        return false;
    if (++context.nested_strings > MOST_NESTED_STRINGS) {
        add_masked(walk, value, (Context){.mask = MASK_FULL});
        return true;
    }
    size_t masked = walk->masked;
    Buffer outer = walk->output;
    walk->output = (Buffer){0};
    walk_members(walk, start, context);
    if (walk->masked > masked)
        scan_add_string(&outer, &walk->output);
    buffer_move(&walk->output, &outer);
    return walk->masked > masked;
}

static const char *walk_value(Walk *walk, const char *at, Context context)
{
    if (*at == '{' || *at == '[')
        return walk_members(walk, at, context);
    Span value = {at, scan_value(at, NULL)};
    if (!context.is_listed)
        note(walk, walk->filter->removed);
    else if (context.mask && *at != 'n')
        add_masked(walk, value, context);
    else if (!add_quoted_json(walk, value, context))
        buffer_add(&walk->output, value.start, span_size(value));
    return value.end;
}

uint64_t filter_apply(const Filter *filter, Body *body)
{
    SCOPED_JSON json_t *fields = json_object();
    SCOPED_JSON json_t *masks = json_object();
    Walk walk = {filter, fields, masks};
    index_fields(&walk, filter->view->fields);
    index_masks(&walk, filter->view->masks);
    buffer_extend(&walk.path, 0);

    Span all = body_span(body);
    for (const char *at = all.start; at < all.end;) {
        size_t size = walk.output.size;
        Context row = {!filter->view->fields.line, .is_past_limit = size > filter->most_bytes,
                       .is_item = true};
        at = scan_space(walk_value(&walk, at, row));
        if (walk.output.size > size)
            buffer_add_text(&walk.output, "\n");
    }
    buffer_free(&walk.path);
    buffer_free(&walk.folded);
    buffer_move(&body->text, &walk.output);
    body_recount(body);
    return body->text.size + walk.skipped_bytes;
}
