#include "audit/journal/archive.h"

#include <fcntl.h>

#include "audit/journal/manifest_copy.h"
#include "audit/journal/write_failure.h"
#include "base/path.h"
#include "base/text.h"

#define MANIFESTS "manifests"
#define KEPT "kept"

static const char *file_in(Arena *arena, const char *folder, const char *part, const char *name,
                           const char *suffix)
{
    if (!*name || name[strspn(name, "0123456789abcdef-")])
        return NULL;
    return arena_format(arena, "%s/%s/%s%s", folder, part, name, suffix);
}

const char *archived_manifest(Arena *arena, const char *folder, const char *sha256)
{
    return file_in(arena, folder, MANIFESTS, sha256, ".yaml");
}

const char *archived_call(Arena *arena, const char *folder, const char *id)
{
    return file_in(arena, folder, KEPT, id, ".json");
}

/* `path` is relative to the journal's folder. */
static bool put(const Journal *journal, const char *path, Bytes content, bool syncs, Error *error)
{
    Arena *arena = journal->arena;
    const char *home = journal_folder(arena, journal->state_folder);
    const char *part = path_name(path_parent(arena, path));
    SCOPED_FD int folder = state_open_folder(arena, home, part, error);
    if (folder >= 0 && state_put_file(folder, path_name(path), content.data, content.size, syncs))
        return true;
    if (folder >= 0)
        error_set(error, REASON_AUDIT_UNAVAILABLE, 0, "cannot write in %s/%s: %m; %s", home, part,
                  state_remedy(errno));
    return write_failure_note(journal->state_folder, error);
}

/* The size tells one that a power cut has left empty. */
static off_t size_of(const Journal *journal, const char *path)
{
    struct stat status;
    return path && fstatat(journal->folder, path, &status, 0) == 0 ? status.st_size : 0;
}

/* A copy is named by its own hash. Where that is not the manifest's, a link leads to it, so that
 * only a manifest's first call has to parse it again. */
bool archive_manifest(const Journal *journal, const Manifest *manifest, Digest *digest,
                      Error *error)
{
    Arena *arena = journal->arena;
    *digest = manifest->digest;
    if ((size_t)size_of(journal, archived_manifest(arena, ".", digest->hex)) == manifest->text.size)
        return true;
    const char *link = file_in(arena, ".", MANIFESTS, digest->hex, ".copy");
    char name[DIGEST_LENGTH + 1] = "";
    if (readlinkat(journal->folder, link, name, DIGEST_LENGTH) > 0 && digest_parse(name, digest) &&
        size_of(journal, archived_manifest(arena, ".", digest->hex)))
        return true;
    SCOPED(buffer_free) Buffer copy = {0};
    manifest_copy_make(manifest->text, &copy);
    *digest = digest_of(copy.data, copy.size);
    const char *path = archived_manifest(arena, ".", digest->hex);
    if (!put(journal, path, (Bytes){copy.data, copy.size}, false, error))
        return false;
    if (!equal(digest->hex, manifest->digest.hex) &&
        symlinkat(path_name(path), journal->folder, link) < 0)
        errno = 0; /* another call has made it, or else the next one parses too */
    return true;
}

bool archive_call(const Journal *journal, const char *id, const json_t *whole, bool syncs,
                  Digest *digest, Error *error)
{
    SCOPED_MEMORY char *text = json_line(whole);
    Bytes content = {text, strlen(text)};
    *digest = digest_of(content.data, content.size);
    return put(journal, archived_call(journal->arena, ".", id), content, syncs, error);
}

const char *archive_fault(const char *path, const char *sha256)
{
    SCOPED_FD int file = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    struct stat status;
    Digest digest;
    if (file < 0 || fstat(file, &status) < 0 || !S_ISREG(status.st_mode))
        return "is missing";
    return digest_of_file(file, &digest) && equal(digest.hex, sha256) ? NULL : "was changed";
}
