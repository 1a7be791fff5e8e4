#include "policy/manifest/frozen.h"

#include "policy/manifest/decode.h"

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
} Standing;

static Standing standing_under(const Key *key)
{
    bool leads_to_section = key && (key->decode == decode_section || key->decode == decode_records);
    return leads_to_section ? (Standing){true, key->inner} : (Standing){0};
}

static void freeze(Buffer *frozen, const Manifest *manifest, const Node *node, Standing standing,
                   Head head)
{
    size_t start = frozen->size;
    const char *text = standing.tool ?: node->text;
    buffer_extend(frozen, sizeof head);
    buffer_add(frozen, text, strlen(text) + 1);
    for_each(entry, node->entries) {
        size_t index = (size_t)(entry - node->entries.items);
        Standing inner = standing;
        if (entry->key) {
            const Key *key =
                standing.is_known ? key_find(standing.section, entry->key->text) : NULL;
            freeze(frozen, manifest, entry->key, (Standing){0},
                   (Head){.is_merged = entry->is_merged, .is_own = key && key->is_own});
            inner = standing_under(key);
        } else if (standing.section == SECTION_TOOL && index < manifest->tools.count) {
            inner.tool = manifest->tools.items[index].name.text;
        }
        freeze(frozen, manifest, entry->value, inner, (Head){0});
    }
    head.size = (uint32_t)(frozen->size - start);
    head.line = (uint32_t)node->line;
    head.count = (uint16_t)node->entries.count;
    head.kind = (uint8_t)node->kind;
    head.is_plain = node->is_plain;
    memcpy(frozen->data + start, &head, sizeof head);
}

void frozen_add(Buffer *frozen, const Manifest *manifest)
{
    freeze(frozen, manifest, manifest->tree, (Standing){true, SECTION_TOP}, (Head){0});
}

typedef struct {
    Head head;
    const char *text;
    Bytes inside;
} Piece;

static bool take_piece(Bytes *rest, Piece *piece)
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

static const Node *thaw(Arena *arena, Piece piece, const char *tool)
{
    bool is_mapping = piece.head.kind == NODE_MAPPING;
    Node *node = arena_alloc(arena, sizeof *node + piece.head.count * sizeof(Entry));
    *node = (Node){piece.head.kind,
                   (int)piece.head.line,
                   is_mapping ? "" : piece.text,
                   piece.head.is_plain,
                   {(Entry *)(node + 1)}};
    for (size_t i = 0; i < piece.head.count; i++) {
        Piece key = {0};
        Piece value;
        if ((is_mapping && !take_piece(&piece.inside, &key)) || !take_piece(&piece.inside, &value))
            return NULL;
        if (key.head.is_own && !equal(piece.text, tool))
            continue;
        Entry entry = {is_mapping ? thaw(arena, key, tool) : NULL, thaw(arena, value, tool),
                       key.head.is_merged};
        if (!entry.value)
            return NULL;
        node->entries.items[node->entries.count++] = entry;
    }
    return node;
}

const Node *frozen_thaw(Arena *arena, Bytes frozen, const char *tool)
{
    Piece root;
    return take_piece(&frozen, &root) ? thaw(arena, root, tool) : NULL;
}
