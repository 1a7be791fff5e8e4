#include "policy/manifest/cache.h"

#include <fcntl.h>
#include <zlib.h>

#include "policy/manifest/decode.h"
#include "policy/manifest/keys.h"
#include "state/folder.h"

#define FOLDER "parsed"
#define SMALLEST_MANIFEST (8 * KIB) /* below this, parsing is as quick */
#define LARGE_MANIFEST (256 * KIB)
/* Aliases can make an entry far larger than its text. */
#define LARGEST_ENTRY (4 * MANIFEST_MAX_BYTES)

extern const char MANIFEST_GENERATION[];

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

typedef struct {
    char generation[24];
    Digest manifest;
    uint32_t crc; /* of the rest, which is not synced */
} __attribute__((packed)) Header;

/* Entries share 256 names, so that the folder needs no pruning. A large manifest goes by its path,
 * so that each edit replaces the entry of the last. */
static const char *name_of(Manifest *manifest)
{
    Digest name = manifest->text.size < LARGE_MANIFEST
                      ? manifest->digest
                      : digest_of(manifest->file, strlen(manifest->file));
    return arena_slice(&manifest->arena, name.hex, 2);
}

static Header header_of(const Manifest *manifest, Bytes flat)
{
    Header header = {.manifest = manifest->digest,
                     .crc = (uint32_t)crc32_z(0, (const Bytef *)flat.data, flat.size)};
    snprintf(header.generation, sizeof header.generation, "%s", MANIFEST_GENERATION);
    return header;
}

static const Node *read_entry(Manifest *manifest, int folder, const char *tool)
{
    SCOPED_FD int file = openat(folder, name_of(manifest), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    Bytes entry;
    if (!read_to_end(&manifest->arena, file, LARGEST_ENTRY, &entry) || entry.size < sizeof(Header))
        return NULL;
    Bytes flat = {entry.data + sizeof(Header), entry.size - sizeof(Header)};
    Header header = header_of(manifest, flat);
    return memcmp(&header, entry.data, sizeof header) == 0
               ? flat_tree_read(&manifest->arena, flat, tool)
               : NULL;
}

/* Where this fails, the next call only parses again. */
static void write_entry(Manifest *manifest, int folder)
{
    SCOPED(buffer_free) Buffer entry = {0};
    buffer_extend(&entry, sizeof(Header));
    flat_tree_write(&entry, manifest);
    Header header =
        header_of(manifest, (Bytes){entry.data + sizeof header, entry.size - sizeof header});
    memcpy(entry.data, &header, sizeof header);
    if (entry.size <= LARGEST_ENTRY)
        state_put_file(folder, name_of(manifest), entry.data, entry.size, false);
}

bool manifest_load_cached(Manifest *manifest, const char *path, const char *state_folder,
                          const char *tool, Error *error)
{
    if (!manifest_read(manifest, path, error))
        return false;
    SCOPED_FD int folder =
        manifest->text.size < SMALLEST_MANIFEST || !state_folder
            ? -1
            : state_open_folder(&manifest->arena, state_folder, FOLDER, &(Error){0});
    const Node *tree = folder < 0 ? NULL : read_entry(manifest, folder, tool);
    if (tree) {
        manifest_restore(manifest, tree);
        return true;
    }
    if (!manifest_build(manifest, error))
        return false;
    if (folder >= 0)
        write_entry(manifest, folder);
    return true;
}
