#include "state/parsed.h"

#include <fcntl.h>
#include <zlib.h>

#include "policy/manifest/frozen.h"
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
} __attribute__((packed)) Label;

/* Entries share 256 names, so that the folder needs no pruning. A large manifest goes by its path,
 * so that each edit replaces the entry of the last. */
static const char *name_of(Manifest *manifest)
{
    Digest name = manifest->text.size < LARGE_MANIFEST
                      ? manifest->digest
                      : digest_of(manifest->file, strlen(manifest->file));
    return arena_slice(&manifest->arena, name.hex, 2);
}

static Label label_of(const Manifest *manifest, Bytes frozen)
{
    Label label = {.manifest = manifest->digest,
                   .crc = (uint32_t)crc32_z(0, (const Bytef *)frozen.data, frozen.size)};
    snprintf(label.generation, sizeof label.generation, "%s", MANIFEST_GENERATION);
    return label;
}

static const Node *recall(Manifest *manifest, int folder, const char *tool)
{
    SCOPED_FD int file = openat(folder, name_of(manifest), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    Bytes entry;
    if (!read_to_end(&manifest->arena, file, LARGEST_ENTRY, &entry) || entry.size < sizeof(Label))
        return NULL;
    Bytes frozen = {entry.data + sizeof(Label), entry.size - sizeof(Label)};
    Label label = label_of(manifest, frozen);
    return memcmp(&label, entry.data, sizeof label) == 0
               ? frozen_thaw(&manifest->arena, frozen, tool)
               : NULL;
}

/* Where this fails, the next call only parses again. */
static void keep(Manifest *manifest, int folder)
{
    SCOPED(buffer_free) Buffer entry = {0};
    buffer_extend(&entry, sizeof(Label));
    frozen_add(&entry, manifest);
    Label label = label_of(manifest, (Bytes){entry.data + sizeof label, entry.size - sizeof label});
    memcpy(entry.data, &label, sizeof label);
    if (entry.size <= LARGEST_ENTRY)
        state_put_file(folder, name_of(manifest), entry.data, entry.size, false);
}

bool parsed_load(Manifest *manifest, const char *path, const char *state_folder, const char *tool,
                 Error *error)
{
    if (!manifest_read(manifest, path, error))
        return false;
    SCOPED_FD int folder =
        manifest->text.size < SMALLEST_MANIFEST || !state_folder
            ? -1
            : state_open_folder(&manifest->arena, state_folder, FOLDER, &(Error){0});
    const Node *tree = folder < 0 ? NULL : recall(manifest, folder, tool);
    if (tree) {
        manifest_restore(manifest, tree);
        return true;
    }
    if (!manifest_build(manifest, error))
        return false;
    if (folder >= 0)
        keep(manifest, folder);
    return true;
}
