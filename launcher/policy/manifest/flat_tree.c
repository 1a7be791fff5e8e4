#include "policy/manifest/flat_tree.h"

#include "policy/manifest/decode.h"
#include "policy/manifest/keys.h"

/* Before each node's text, which the nodes inside it follow: each key, and then its value. The text
 * of a tool's mapping is the tool's name. */
typedef struct {
    uint32_t size; /* with all that follows of it */
    uint32_t line;
    uint16_t count;
    uint8_t kind;
    bool is_plain : 1;
    bool is_merged : 1; /* this and the next are a key's */
    bool is_own : 1;
} Head;

/* Where a node stands in the table of keys. Inside a value, such as a schema, it stands nowhere. */
typedef struct {
    bool is_known;
    Section section;
    const char *tool;
} Position;

static Position position_under(const Key *key)
{
    bool leads_to_section = key && (key->decode == decode_section || key->decode == decode_records);
    return leads_to_section ? (Position){true, key->inner} : (Position){0};
}

static void write_node(Buffer *flat, const Manifest *manifest, const Node *node, Position position,
                       Head head)
{
    size_t start = flat->size;
    const char *text = position.tool ?: node->text;
    buffer_extend(flat, sizeof head);
    buffer_add(flat, text, strlen(text) + 1);
    for_each(entry, node->entries) {
        size_t index = (size_t)(entry - node->entries.items);
        Position inner = position;
        if (entry->key) {
            const Key *key = position.is_known
                                 ? key_find(&MANIFEST_KEYS, position.section, entry->key->text)
                                 : NULL;
            write_node(flat, manifest, entry->key, (Position){0},
                       (Head){.is_merged = entry->is_merged, .is_own = key && key->is_own});
            inner = position_under(key);
        } else if (position.section == SECTION_TOOL && index < manifest->tools.count) {
            inner.tool = manifest->tools.items[index].name.text;
        }
        write_node(flat, manifest, entry->value, inner, (Head){0});
    }
    head.size = (uint32_t)(flat->size - start);
    head.line = (uint32_t)node->line;
    head.count = (uint16_t)node->entries.count;
    head.kind = (uint8_t)node->kind;
    head.is_plain = node->is_plain;
    memcpy(flat->data + start, &head, sizeof head);
}

void flat_tree_write(Buffer *flat, const Manifest *manifest)
{
    write_node(flat, manifest, manifest->tree, (Position){true, SECTION_TOP}, (Head){0});
}

typedef struct {
    Head head;
    const char *text;
    Bytes inside;
} FlatNode;

static bool take_node(Bytes *rest, FlatNode *piece)
{
    Head *head = &piece->head;
    if (rest->size <= sizeof *head)
        return false;
    memcpy(head, rest->data, sizeof *head);
    piece->text = rest->data + sizeof *head;
    size_t used = sizeof *head + strlen(piece->text) + 1;
    if (used > head->size || head->size > rest->size)
        return false;
    piece->inside = (Bytes){rest->data + used, head->size - used};
    *rest = (Bytes){rest->data + head->size, rest->size - head->size};
    return true;
}

static const Node *read_node(Arena *arena, FlatNode piece, const char *tool)
{
    bool is_mapping = piece.head.kind == NODE_MAPPING;
    Node *node = arena_alloc(arena, sizeof *node + piece.head.count * sizeof(Entry));
    *node = (Node){piece.head.kind,
                   (int)piece.head.line,
                   is_mapping ? "" : piece.text,
                   piece.head.is_plain,
                   {(Entry *)(node + 1)}};
    for (size_t i = 0; i < piece.head.count; i++) {
        FlatNode key = {0};
        FlatNode value;
        if ((is_mapping && !take_node(&piece.inside, &key)) || !take_node(&piece.inside, &value))
            return NULL;
        if (key.head.is_own && !equal(piece.text, tool))
            continue;
        Entry entry = {is_mapping ? read_node(arena, key, tool) : NULL,
                       read_node(arena, value, tool), key.head.is_merged};
        if (!entry.value)
            return NULL;
        node->entries.items[node->entries.count++] = entry;
    }
    return node;
}

const Node *flat_tree_read(Arena *arena, Bytes flat, const char *tool)
{
    FlatNode root;
    return take_node(&flat, &root) ? read_node(arena, root, tool) : NULL;
}
