#include "output/filter.h"

#include <ctype.h>
#include <sys/param.h>

#include "output/fields.h"
#include "output/mask.h"

typedef struct {
    const Filter *filter;
    json_t *fields; /* true for a listed path, and false for one that only leads to some */
    json_t *masks;  /* the kind for each path, in lower case */
    Buffer path;    /* of the member at hand */
    Buffer output;
    uint64_t unmade; /* bytes of the hashes that were left out */
} Walk;

/* What holds for a value, and for all beneath it. */
typedef struct {
    bool is_listed;
    bool is_member; /* and not a row */
    MaskKind mask;
} Standing;

static void index_fields(Walk *walk, Texts fields)
{
    for_each(field, fields)
        for (const char *dot = field->text; (dot = strchr(dot, '.')); dot++)
            json_object_setn_new_nocheck(walk->fields, field->text, (size_t)(dot - field->text),
                                         json_false());
    for_each(field, fields)
        json_object_set_new_nocheck(walk->fields, field->text, json_true());
}

static size_t lower_case(char lower[LONGEST_FIELD], const char *path, size_t size)
{
    size = MIN(size, LONGEST_FIELD);
    for (size_t i = 0; i < size; i++)
        lower[i] = (char)tolower((unsigned char)path[i]);
    return size;
}

static MaskKind mask_at(const Walk *walk, const char *lower, size_t size)
{
    return (MaskKind)json_integer_value(json_object_getn(walk->masks, lower, size));
}

static void index_masks(Walk *walk, Masks masks)
{
    for_each(mask, masks) {
        char lower[LONGEST_FIELD];
        size_t size = lower_case(lower, mask->field.text, strlen(mask->field.text));
        MaskKind kind = walk->filter->masks_fully ? MASK_FULL : (MaskKind)mask->kind.value;
        if (kind > mask_at(walk, lower, size))
            json_object_setn_new_nocheck(walk->masks, lower, size, json_integer(kind));
    }
}

/* A name may hold dots of its own, as the columns of a joined table do. */
static MaskKind mask_of_member(const Walk *walk, size_t name_at, MaskKind inherited)
{
    const Buffer *path = &walk->path;
    char lower[LONGEST_FIELD];
    if (!json_object_size(walk->masks))
        return inherited;
    size_t size = lower_case(lower, path->data, path->size);
    for (size_t end = name_at; end <= size; end++)
        if (end == path->size || path->data[end] == '.') {
            MaskKind own = mask_at(walk, lower, end);
            inherited = MAX(inherited, own);
        }
    return inherited;
}

static void extend_path(Walk *walk, Span name, bool is_nested)
{
    buffer_add_text(&walk->path, is_nested ? "." : "");
    SCOPED_JSON json_t *owner = scan_meaning(name, &name);
    buffer_add(&walk->path, name.start, span_size(name));
}

static void note(const Walk *walk, json_t *names)
{
    fields_note(names, walk->path.data, walk->path.size);
}

/* A hash is slow and may be longer than its value, so none is made that is sure to be cut off. */
static void add_masked(Walk *walk, Span value, MaskKind kind)
{
    if (kind != MASK_HASH || walk->output.size <= walk->filter->most_bytes) {
        mask_value(&walk->output, value, kind, walk->filter->mask_key);
        return;
    }
    buffer_add_text(&walk->output, "\"\"");
    walk->unmade += HASH_DIGITS;
}

/* Each of these takes the start of a value or a member, and returns its end. */
static const char *walk_value(Walk *walk, const char *at, Standing standing);

static const char *walk_member(Walk *walk, const char *at, Standing outer)
{
    const Filter *filter = walk->filter;
    Span name = {at, scan_value(at, NULL)};
    size_t name_at = walk->path.size;
    extend_path(walk, name, outer.is_member);
    at = scan_space(scan_space(name.end) + 1);

    const json_t *rule = outer.is_listed || walk->path.size > LONGEST_FIELD
                             ? NULL
                             : json_object_getn(walk->fields, walk->path.data, walk->path.size);
    bool is_listed = outer.is_listed || json_is_true(rule);
    if (is_listed || (rule && (*at == '{' || *at == '['))) {
        if (is_listed && !(outer.is_listed && outer.is_member))
            note(walk, filter->returned);
        buffer_add(&walk->output, name.start, span_size(name));
        buffer_add_text(&walk->output, ":");
        at = walk_value(walk, at,
                        (Standing){is_listed, true, mask_of_member(walk, name_at, outer.mask)});
    } else {
        note(walk, filter->removed);
        at = scan_value(at, NULL);
    }
    buffer_cut(&walk->path, name_at);
    return at;
}

static const char *walk_members(Walk *walk, const char *at, Standing standing)
{
    Buffer *output = &walk->output;
    bool is_object = *at == '{';
    buffer_add(output, at, 1);
    for (at = scan_space(at + 1); *at != '}' && *at != ']'; at = scan_space(at + (*at == ','))) {
        size_t size = output->size;
        at = scan_space((is_object ? walk_member : walk_value)(walk, at, standing));
        if (output->size > size)
            buffer_add_text(output, ",");
    }
    if (output->data[output->size - 1] == ',')
        buffer_cut(output, output->size - 1);
    buffer_add(output, at, 1);
    return at + 1;
}

static const char *walk_value(Walk *walk, const char *at, Standing standing)
{
    if (*at == '{' || *at == '[')
        return walk_members(walk, at, standing);
    Span value = {at, scan_value(at, NULL)};
    if (!standing.is_listed)
        note(walk, walk->filter->removed);
    else if (standing.mask && *at != 'n')
        add_masked(walk, value, standing.mask);
    else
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
        at = scan_space(walk_value(&walk, at, (Standing){!filter->view->fields.line}));
        if (walk.output.size > size)
            buffer_add_text(&walk.output, "\n");
    }
    buffer_free(&walk.path);
    buffer_move(&body->text, &walk.output);
    body_recount(body);
    return body->text.size + walk.unmade;
}
