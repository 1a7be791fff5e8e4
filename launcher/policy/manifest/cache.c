#include "policy/manifest/cache.h"

#include <fcntl.h>
#include <zlib.h>

#include "policy/manifest/flat_tree.h"
#include "state/folder.h"

#define FOLDER "parsed"
#define SMALLEST_MANIFEST (8 * KIB) /* below this, parsing is as quick */
#define LARGE_MANIFEST (256 * KIB)
/* Aliases can make an entry far larger than its text. */
#define LARGEST_ENTRY (4 * MANIFEST_MAX_BYTES)

extern const char MANIFEST_GENERATION[];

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
