#include "policy/yaml/tree.h"

#include <sys/param.h>
#include <yaml.h>

#include "base/text.h"
#include "policy/yaml/characters.h"
#include "policy/yaml/syntax.h"

enum {
    LARGEST_UNINDEXED = 32
};

typedef struct {
    Node *node;
    Problems *problems;
    json_t *places; /* of its entries by key, once there are many */
    const Node *merge_key;
} Mapping;

typedef struct {
    const char *name;
    const Node *node;
} Anchor;

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    Bytes source;
    size_t index, offset; /* one place in the source, in characters and in bytes */
    bool is_prose;        /* the next node is a description or the like */
    Problems *problems;
    Arena *arena;
    LIST(Anchor) anchors;
    json_t *anchor_places; /* in `anchors`, by name */
} Builder;

static int event_line(const Builder *builder)
{
    return (int)builder->event.start_mark.line + 1;
}

static bool advance(Builder *builder)
{
    yaml_event_delete(&builder->event);
    if (yaml_parser_parse(&builder->parser, &builder->event))
        return true;
    syntax_report(&builder->parser, builder->source, builder->problems);
    return false;
}

const Node *tree_get(const Node *mapping, const char *key)
{
    for_each(entry, mapping->entries)
        if (entry->key && equal(entry->key->text, key))
            return entry->value;
    return NULL;
}

Node *tree_copy(Arena *arena, const Node *node)
{
    Node *copy = arena_alloc(arena, sizeof *copy);
    *copy = *node;
    copy->entries.items = NULL;
    copy->entries.count = 0;
    for_each(entry, node->entries)
        list_add(arena, &copy->entries, *entry);
    return copy;
}

static bool has_room(Problems *problems, const Node *node)
{
    if (node->entries.count < TREE_MAX_ENTRIES)
        return true;
    problem_add(problems, node->line,
                "more than %d entries in one list or mapping; match many values with a pattern or "
                "a folder, and move tools or cases to a second file that is used by itself",
                TREE_MAX_ENTRIES);
    return false;
}

static Entry *find_entry(Mapping *mapping, const char *key)
{
    const Node *node = mapping->node;
    if (node->entries.count <= LARGEST_UNINDEXED) {
        for_each(entry, node->entries)
            if (equal(entry->key->text, key))
                return entry;
        return NULL;
    }
    json_t *places = mapping->places = mapping->places ?: json_object();
    for (size_t i = json_object_size(places); i < node->entries.count; i++)
        json_object_set_new_nocheck(places, node->entries.items[i].key->text,
                                    json_integer((json_int_t)i));
    const json_t *place = json_object_get(places, key);
    return place ? &node->entries.items[json_integer_value(place)] : NULL;
}

/* Takes from `source` each key that `mapping` lacks, so that its own and earlier keys win. */
static bool merge(Mapping *mapping, const Node *source)
{
    if (source->kind != NODE_MAPPING) {
        problem_add(mapping->problems, source->line,
                    "`<<` takes a mapping or a list of mappings, such as `<<: *defaults`");
        return true;
    }
    for_each(entry, source->entries) {
        if (find_entry(mapping, entry->key->text))
            continue;
        if (!has_room(mapping->problems, mapping->node))
            return false;
        list_add(mapping->problems->arena, &mapping->node->entries,
                 (Entry){entry->key, entry->value, true});
    }
    return true;
}

static bool add_merge(Mapping *mapping, const Node *key, const Node *value)
{
    if (!key->is_plain)
        problem_add(mapping->problems, key->line,
                    "YAML readers differ on whether `<<` in quotes merges; remove the quotes");
    if (mapping->merge_key)
        problem_add(mapping->problems, key->line,
                    "duplicate key `<<`, first on line %d, and YAML readers differ on which wins; "
                    "write one, such as `<<: [*first, *second]`, where the first wins",
                    mapping->merge_key->line);
    mapping->merge_key = key;
    if (value->kind != NODE_LIST)
        return merge(mapping, value);
    for_each(source, value->entries)
        if (!merge(mapping, source->value))
            return false;
    return true;
}

/* False, with a problem, where the node is full. */
static bool mapping_add(Mapping *mapping, const Node *key, const Node *value)
{
    if (key->kind == NODE_LIST || key->kind == NODE_MAPPING) {
        problem_add(mapping->problems, key->line,
                    "a key must be a word; put quotes around text that starts with { or [");
        return true;
    }
    if (equal(key->text, "<<") && (key->is_plain || value->entries.count))
        return add_merge(mapping, key, value);
    Entry *known = find_entry(mapping, key->text);
    if (!known)
        list_add(mapping->problems->arena, &mapping->node->entries, (Entry){key, value, false});
    else if (known->is_merged)
        *known = (Entry){key, value, false};
    else
        problem_add(mapping->problems, key->line,
                    "duplicate key `%.80s`, first on line %d; keep one of them", key->text,
                    known->key->line);
    return true;
}

static void mapping_finish(Mapping *mapping)
{
    json_decref(mapping->places);
}

static const Node *build_node(Builder *builder, unsigned depth);

static bool too_deep(Builder *builder, unsigned depth)
{
    if (depth > TREE_MAX_DEPTH)
        problem_add(builder->problems, event_line(builder),
                    "nested more than %d levels deep; in a schema, move the inner parts under "
                    "`$defs`, and name them with `$ref`",
                    TREE_MAX_DEPTH);
    return depth > TREE_MAX_DEPTH;
}

/* Builds the node at the current event, and charges it to `parent`. */
static const Node *build_child(Builder *builder, Node *parent, unsigned depth)
{
    const Node *child = build_node(builder, depth + 1);
    if (!child || too_deep(builder, depth + child->height))
        return NULL;
    parent->height = MAX(parent->height, child->height + 1);
    parent->weight += child->weight;
    if (parent->weight <= TREE_MAX_WEIGHT)
        return child;
    problem_add(builder->problems, event_line(builder),
                "with its aliases expanded the file has more than %d nodes; alias smaller "
                "parts, or move tools or cases to a second file that is used by itself",
                TREE_MAX_WEIGHT);
    return NULL;
}

static bool takes_prose(const char *key)
{
    return strcasecmp(key, "description") == 0 || strcasecmp(key, "title") == 0 ||
           strcasecmp(key, "owner") == 0 || strcasecmp(key, "fallback_action") == 0;
}

static bool build_entries(Builder *builder, Node *node, unsigned depth)
{
    SCOPED(mapping_finish) Mapping mapping = {node, builder->problems};
    while (advance(builder)) {
        if (builder->event.type == YAML_SEQUENCE_END_EVENT ||
            builder->event.type == YAML_MAPPING_END_EVENT)
            return true;
        builder->is_prose = false;
        const Node *first =
            has_room(builder->problems, node) ? build_child(builder, node, depth) : NULL;
        if (!first)
            return false;
        if (node->kind == NODE_LIST) {
            list_add(builder->arena, &node->entries, (Entry){.value = first});
            continue;
        }
        builder->is_prose = takes_prose(first->text);
        const Node *value = advance(builder) ? build_child(builder, node, depth) : NULL;
        if (!value || !mapping_add(&mapping, first, value))
            return false;
    }
    return false;
}

/* libyaml counts characters, and its marks only go forward. */
static char *source_at(Builder *builder, yaml_mark_t mark)
{
    const Bytes source = builder->source;
    for (; builder->index < mark.index && builder->offset < source.size; builder->index++)
        while (++builder->offset < source.size && (source.data[builder->offset] & 0xc0) == 0x80)
            ;
    return source.data + builder->offset;
}

static void check_as_written(Builder *builder, const Node *node)
{
    const yaml_event_t *event = &builder->event;
    char *start = source_at(builder, event->start_mark);
    Bytes typed = {start, (size_t)(source_at(builder, event->end_mark) - start)};
    yaml_scalar_style_t style = event->data.scalar.style;
    characters_check_scalar((Written){typed, node->line, style == YAML_PLAIN_SCALAR_STYLE,
                                      builder->is_prose && !event->data.scalar.anchor},
                            builder->problems);
    if (style == YAML_SINGLE_QUOTED_SCALAR_STYLE || style == YAML_DOUBLE_QUOTED_SCALAR_STYLE)
        syntax_check_quoted(builder->source, typed, node->line, builder->problems);
    else if (style == YAML_PLAIN_SCALAR_STYLE)
        syntax_check_plain(builder->source, typed, node->line, builder->problems);
}

static void build_scalar(Builder *builder, Node *node)
{
    size_t length = builder->event.data.scalar.length;
    node->text = arena_slice(builder->arena, (char *)builder->event.data.scalar.value, length);
    node->is_plain = builder->event.data.scalar.plain_implicit;
    node->weight += length / 64;
    bool is_null = !length || equal(node->text, "~") || equal(node->text, "null") ||
                   equal(node->text, "Null") || equal(node->text, "NULL");
    node->kind = node->is_plain && is_null ? NODE_NULL : NODE_SCALAR;
    if (strlen(node->text) != length)
        problem_add(builder->problems, node->line, "this text holds a NUL character; remove it");
    check_as_written(builder, node);
}

static Anchor *find_anchor(const Builder *builder, const char *name)
{
    const json_t *place = json_object_get(builder->anchor_places, name);
    return place ? builder->anchors.items + json_integer_value(place) : NULL;
}

static const Node *follow_alias(Builder *builder)
{
    Spelling spelling = {.typed = (char *)builder->event.data.alias.anchor};
    const Anchor *found = find_anchor(builder, spelling.typed);
    if (found && equal(found->node->text, "<<"))
        problem_add(builder->problems, event_line(builder),
                    "YAML readers differ on whether an alias of `<<` merges; write `<<` itself");
    if (found)
        return found->node;
    for_each(anchor, builder->anchors)
        spelling_offer(&spelling, anchor->name);
    problem_add(builder->problems, event_line(builder),
                "the alias `*%.80s` names no anchor that ends before it%s", spelling.typed,
                spelling_advice(builder->arena, &spelling,
                                "; define it above, or put quotes around text that starts with *"));
    return NULL;
}

/* An anchor becomes known only once its node is whole, so no node can contain itself. */
static bool add_anchor(Builder *builder, const char *name, const Node *node)
{
    const Anchor *known = find_anchor(builder, name);
    if (known)
        problem_add(builder->problems, MAX(node->line, known->node->line),
                    "duplicate anchor `&%.80s`, first on line %d; rename one of them", name,
                    MIN(node->line, known->node->line));
    if (builder->anchors.count == TREE_MAX_ENTRIES) {
        problem_add(builder->problems, node->line,
                    "more than %d anchors; write some of their values out in full",
                    TREE_MAX_ENTRIES);
        return false;
    }
    builder->anchor_places = builder->anchor_places ?: json_object();
    json_object_set_new(builder->anchor_places, name,
                        json_integer((json_int_t)builder->anchors.count));
    list_add(builder->arena, &builder->anchors, (Anchor){name, node});
    return true;
}

static const Node *build_node(Builder *builder, unsigned depth)
{
    const yaml_event_t *event = &builder->event;
    if (event->type == YAML_ALIAS_EVENT)
        return follow_alias(builder);
    if (too_deep(builder, depth))
        return NULL;

    Node *node = arena_alloc(builder->arena, sizeof *node);
    *node = (Node){.line = event_line(builder), .text = "", .weight = 1, .height = 1};
    /* The three kinds of event start alike, with an anchor and a tag. */
    const char *anchor = (char *)event->data.scalar.anchor;
    const char *tag = (char *)event->data.scalar.tag;
    if (anchor)
        anchor = arena_copy(builder->arena, anchor);
    if (tag && !(equal(tag, YAML_STR_TAG) && event->type == YAML_SCALAR_EVENT))
        problem_add(builder->problems, node->line,
                    "the YAML tag `%.80s` means nothing to Reach; remove it, or put quotes around "
                    "text that starts with !",
                    tag);

    if (event->type == YAML_SCALAR_EVENT) {
        build_scalar(builder, node);
    } else {
        node->kind = event->type == YAML_SEQUENCE_START_EVENT ? NODE_LIST : NODE_MAPPING;
        if (!build_entries(builder, node, depth))
            return NULL;
    }
    return !anchor || add_anchor(builder, anchor, node) ? node : NULL;
}

static const Node *build_stream(Builder *builder)
{
    const Node *root = NULL;
    while (advance(builder)) {
        if (builder->event.type == YAML_STREAM_END_EVENT) {
            if (!root)
                problem_add(builder->problems, 1,
                            "the file is empty; for a manifest, `reach init` writes a start");
            return root;
        }
        if (builder->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        int line = event_line(builder);
        const Node *document = advance(builder) ? build_node(builder, 1) : NULL;
        if (!document)
            return NULL;
        if (document->kind == NODE_NULL && (root || !builder->anchors.count))
            continue;
        if (root) {
            problem_add(builder->problems, line,
                        "a second YAML document starts here; join the two");
            return NULL;
        }
        root = document;
    }
    return NULL;
}

const Node *tree_parse(const char *text, size_t size, Problems *problems)
{
    Bytes source = characters_decode(problems->arena, (Bytes){(char *)text, size});
    if (!characters_check_file(source, problems))
        return NULL;
    Builder builder = {.source = source, .problems = problems, .arena = problems->arena};
    allocated(yaml_parser_initialize(&builder.parser) ? &builder : NULL);
    yaml_parser_set_encoding(&builder.parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)source.data, source.size);
    const Node *root = build_stream(&builder);
    json_decref(builder.anchor_places);
    yaml_event_delete(&builder.event);
    yaml_parser_delete(&builder.parser);
    return root;
}

static json_t *scalar_to_json(const Node *node)
{
    if (!node->is_plain)
        return json_string(node->text);
    if (strcasecmp(node->text, "true") == 0 || strcasecmp(node->text, "false") == 0)
        return json_boolean(strcasecmp(node->text, "true") == 0);
    json_t *number = json_loads(node->text, JSON_DECODE_ANY, NULL)
                         ?: json_loads(node->text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
    return number ? number : json_string(node->text);
}

json_t *tree_to_json(const Node *node)
{
    if (node->kind == NODE_NULL)
        return json_null();
    if (node->kind == NODE_SCALAR)
        return scalar_to_json(node);
    json_t *value = node->kind == NODE_LIST ? json_array() : json_object();
    for_each(entry, node->entries)
        if (entry->key)
            json_object_set_new(value, entry->key->text, tree_to_json(entry->value));
        else
            json_array_append_new(value, tree_to_json(entry->value));
    return value;
}
