#include "manifest/tree.h"

#include <sys/param.h>
#include <yaml.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "manifest/syntax.h"

typedef struct {
    const char *name;
    const Node *node;
} Anchor;

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    Bytes source;
    Problems *problems;
    Arena *arena;
    LIST(Anchor) anchors;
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

static bool has_room(Builder *builder, const Node *node)
{
    if (node->entries.count < TREE_MAX_ENTRIES)
        return true;
    problem_add(builder->problems, node->line,
                "more than %d entries in one list or mapping; split the file", TREE_MAX_ENTRIES);
    return false;
}

/* Takes from `source` each key that `mapping` lacks, so that its own and earlier keys win. */
static bool merge(Builder *builder, Node *mapping, const Node *source)
{
    if (source->kind != NODE_MAPPING) {
        problem_add(builder->problems, source->line,
                    "`<<` takes a mapping or a list of mappings, such as `<<: *defaults`");
        return true;
    }
    for_each(entry, source->entries) {
        if (tree_get(mapping, entry->key->text))
            continue;
        if (!has_room(builder, mapping))
            return false;
        list_add(builder->arena, &mapping->entries, (Entry){entry->key, entry->value, true});
    }
    return true;
}

static bool add_pair(Builder *builder, Node *mapping, const Node *key, const Node *value)
{
    if (key->kind == NODE_LIST || key->kind == NODE_MAPPING) {
        problem_add(builder->problems, key->line,
                    "a key must be a word; put quotes around text that starts with { or [");
        return true;
    }
    if (key->is_plain && equal(key->text, "<<")) {
        if (value->kind != NODE_LIST)
            return merge(builder, mapping, value);
        for_each(source, value->entries)
            if (!merge(builder, mapping, source->value))
                return false;
        return true;
    }
    for_each(entry, mapping->entries) {
        if (!equal(entry->key->text, key->text))
            continue;
        if (entry->is_merged)
            *entry = (Entry){key, value, false};
        else
            problem_add(builder->problems, key->line,
                        "duplicate key `%.80s`, first on line %d; keep one of them", key->text,
                        entry->key->line);
        return true;
    }
    list_add(builder->arena, &mapping->entries, (Entry){key, value, false});
    return true;
}

static const Node *build_node(Builder *builder, unsigned depth);

static bool too_deep(Builder *builder, unsigned depth)
{
    if (depth > TREE_MAX_DEPTH)
        problem_add(builder->problems, event_line(builder),
                    "nested more than %d levels deep; flatten it", TREE_MAX_DEPTH);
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
                "with its aliases expanded the file has more than %d nodes; repeat less",
                TREE_MAX_WEIGHT);
    return NULL;
}

static bool build_entries(Builder *builder, Node *node, unsigned depth)
{
    while (advance(builder)) {
        if (builder->event.type == YAML_SEQUENCE_END_EVENT ||
            builder->event.type == YAML_MAPPING_END_EVENT)
            return true;
        const Node *first = has_room(builder, node) ? build_child(builder, node, depth) : NULL;
        if (!first)
            return false;
        if (node->kind == NODE_LIST) {
            list_add(builder->arena, &node->entries, (Entry){.value = first});
            continue;
        }
        const Node *value = advance(builder) ? build_child(builder, node, depth) : NULL;
        if (!value || !add_pair(builder, node, first, value))
            return false;
    }
    return false;
}

static void build_scalar(Builder *builder, Node *node)
{
    size_t length = builder->event.data.scalar.length;
    node->text = arena_slice(builder->arena, (char *)builder->event.data.scalar.value, length);
    node->is_plain = builder->event.data.scalar.plain_implicit;
    node->weight += length / 64;
    bool is_null = !length || equal(node->text, "~") || strcasecmp(node->text, "null") == 0;
    node->kind = node->is_plain && is_null ? NODE_NULL : NODE_SCALAR;
    if (strlen(node->text) != length)
        problem_add(builder->problems, node->line, "this text holds a NUL character; remove it");
}

static const Node *follow_alias(Builder *builder)
{
    Spelling spelling = {.typed = (char *)builder->event.data.alias.anchor};
    for (size_t i = builder->anchors.count; i-- > 0;)
        if (equal(builder->anchors.items[i].name, spelling.typed))
            return builder->anchors.items[i].node;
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
    if (builder->anchors.count == TREE_MAX_ENTRIES) {
        problem_add(builder->problems, node->line, "more than %d anchors; split the file",
                    TREE_MAX_ENTRIES);
        return false;
    }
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
    if (tag && !equal(tag, YAML_STR_TAG))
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
        if (document->kind == NODE_NULL)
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
    Builder builder = {
        .source = {(char *)text, size}, .problems = problems, .arena = problems->arena};
    allocated(yaml_parser_initialize(&builder.parser) ? &builder : NULL);
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)text, size);
    const Node *root = build_stream(&builder);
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
    json_t *number = json_loads(node->text, JSON_DECODE_ANY, NULL);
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
