#include "audit/journal/manifest_copy.h"

#include <yaml.h>

#include "base/scrub.h"

#define UNREADABLE "# Not kept, since the values of its variables could not be told apart.\n"

typedef struct {
    yaml_document_t document;
    Bytes text;
    char *hidden; /* for each character, by which libyaml counts: whether it is part of a value */
} Search;

static bool is_word(const yaml_node_t *node, const char *word)
{
    return node->type == YAML_SCALAR_NODE &&
           strcasecmp((const char *)node->data.scalar.value, word) == 0;
}

/* Follows `keys` down from the node, and hides each value there. An alias is its anchor's node. */
static void hide_under(Search *search, const yaml_node_t *node, const char *const *keys)
{
    yaml_document_t *document = &search->document;
    if (node->type == YAML_SEQUENCE_NODE)
        for (yaml_node_item_t *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++)
            hide_under(search, yaml_document_get_node(document, *item), keys);
    if (node->type != YAML_MAPPING_NODE)
        return;
    for (yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(document, pair->key);
        const yaml_node_t *value = yaml_document_get_node(document, pair->value);
        if (is_word(key, "<<"))
            hide_under(search, value, keys);
        else if (*keys && is_word(key, *keys))
            hide_under(search, value, keys + 1);
        else if (!*keys && value->end_mark.index <= search->text.size)
            memset(search->hidden + value->start_mark.index, true,
                   value->end_mark.index - value->start_mark.index);
    }
}

/* It starts from every mapping, and so also finds what a merge overrides or nothing uses. */
static bool find_values(Search *search)
{
    static const char *const KEYS[] = {"sandbox", "env", NULL};
    yaml_parser_t parser;
    allocated(yaml_parser_initialize(&parser) ? &parser : NULL);
    yaml_parser_set_input_string(&parser, (const unsigned char *)search->text.data,
                                 search->text.size);
    yaml_document_t *document = &search->document;
    bool has_ended = false;
    while (!has_ended && yaml_parser_load(&parser, document)) {
        has_ended = !yaml_document_get_root_node(document);
        for (yaml_node_t *node = document->nodes.start; node < document->nodes.top; node++)
            if (node->type == YAML_MAPPING_NODE)
                hide_under(search, node, KEYS);
        yaml_document_delete(document);
    }
    bool is_whole = has_ended && parser.encoding == YAML_UTF8_ENCODING;
    yaml_parser_delete(&parser);
    return is_whole;
}

void manifest_copy_make(Bytes text, Buffer *copy)
{
    SCOPED_MEMORY char *hidden = allocate(text.size + 1);
    if (!find_values(&(Search){.text = text, .hidden = hidden})) {
        buffer_add_text(copy, UNREADABLE);
        return;
    }
    size_t at = starts_with(text.data, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    buffer_add(copy, text.data, at);
    for (size_t index = 0, length; at < text.size; index++, at += length) {
        for (length = 1; (text.data[at + length] & 0xc0) == 0x80;)
            length++;
        if (hidden[index] && !(index && hidden[index - 1]))
            buffer_add_text(copy, "\"" REDACTED "\"");
        if (!hidden[index] || text.data[at] == '\n' || text.data[at] == '\r')
            buffer_add(copy, text.data + at, length);
    }
}
