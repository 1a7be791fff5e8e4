#include "policy/manifest/manifest.h"

#include "base/file.h"
#include "base/path.h"
#include "base/strings.h"
#include "policy/manifest/checks.h"
#include "policy/manifest/decode.h"
#include "policy/manifest/keys.h"
#include "policy/manifest/lock.h"

static const char *const USUAL_PLACES[] = {
    MANIFEST_NAME,
    "manifests/" MANIFEST_NAME,
    "/etc/reach/" MANIFEST_NAME,
};

bool manifest_locate(const char *given, const char **path, Error *error)
{
    const char *from_environment = getenv("REACH_MANIFEST");
    *path = given ? given : from_environment && *from_environment ? from_environment : NULL;
    if (*path)
        return true;

    struct stat first = {0};
    for (size_t i = 0; i < COUNT(USUAL_PLACES); i++) {
        struct stat status;
        if (stat(USUAL_PLACES[i], &status) < 0 || (*path && same_file(&status, &first)))
            continue;
        if (*path)
            return fail(error, REASON_MANIFEST_INVALID,
                        "found two manifests, %s and %s; remove one, or choose with --manifest or "
                        "$REACH_MANIFEST",
                        *path, USUAL_PLACES[i]);
        *path = USUAL_PLACES[i];
        first = status;
    }
    return *path || fail(error, REASON_MANIFEST_INVALID,
                         "found no " MANIFEST_NAME " in ., ./manifests or /etc/reach; name one "
                         "with --manifest, or start one with `reach init`");
}

static bool take_text(Manifest *manifest, const char *path, Bytes text, Error *error)
{
    Arena *arena = &manifest->arena;
    SCOPED_MEMORY char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    if (*path != '/' && !here)
        return fail(error, REASON_USAGE,
                    "cannot name the current folder: %m; change to one that exists");
    manifest->path = path;
    manifest->file = path_join(arena, here, path);
    manifest->folder = path_resolve(arena, path_parent(arena, manifest->file)).path;
    manifest->home =
        path_within(manifest->folder, "/proc") /* a pipe, under a new number each time */
            ? manifest->file
            : path_join(arena, manifest->folder, path_name(path));
    manifest->text = text;
    manifest->digest = digest_of(text.data, text.size);
    manifest->problems.arena = manifest->warnings.arena = arena;
    manifest->schemas = json_array();
    return true;
}

bool manifest_read(Manifest *manifest, const char *path, Error *error)
{
    Bytes text;
    if (read_file(&manifest->arena, path, MANIFEST_MAX_BYTES, &text))
        return take_text(manifest, path, text, error);
    if (errno == EFBIG)
        return fail(error, REASON_MANIFEST_INVALID,
                    "the manifest %s is larger than the limit of %d MiB; write repeated parts "
                    "once, with an anchor, or move some tools to a manifest of their own, and name "
                    "that with --manifest",
                    path, (int)(MANIFEST_MAX_BYTES / MIB));
    return fail(error, REASON_MANIFEST_INVALID,
                "cannot read the manifest %s: %m; give the path of a readable YAML file, or start "
                "one with `reach init`",
                path);
}

bool manifest_build(Manifest *manifest, Error *error)
{
    manifest->tree = tree_parse(manifest->text.data, manifest->text.size, &manifest->problems);
    if (manifest->tree) {
        decode_mapping(manifest, &MANIFEST_KEYS, SECTION_TOP, manifest->tree, manifest);
        check_manifest(manifest);
    }
    if (!manifest->problems.list.count)
        return true;
    const Problem *first = &manifest->problems.list.items[0];
    return fail_at(error, REASON_MANIFEST_INVALID, first->line, "%s:%d: %s", manifest->path,
                   first->line, first->message);
}

/* The checks also fill in defaults. What they miss in a part, the whole has had. */
void manifest_restore(Manifest *manifest, const Node *part)
{
    decode_mapping(manifest, &MANIFEST_KEYS, SECTION_TOP, part, manifest);
    manifest->problems.overflowed = manifest->warnings.overflowed = true;
    check_manifest(manifest);
    manifest->problems = manifest->warnings = (Problems){&manifest->arena};
}

bool manifest_load(Manifest *manifest, const char *path, Error *error)
{
    return manifest_read(manifest, path, error) && manifest_build(manifest, error);
}

bool manifest_parse(Manifest *manifest, const char *path, const char *text, size_t size,
                    Error *error)
{
    Bytes copy = {arena_slice(&manifest->arena, text, size), size};
    return take_text(manifest, path, copy, error) && manifest_build(manifest, error);
}

bool manifest_is_current(const Manifest *manifest)
{
    SCOPED(arena_free) Arena arena = {0};
    Bytes text;
    return read_file(&arena, manifest->file, MANIFEST_MAX_BYTES, &text) &&
           text.size == manifest->text.size &&
           memcmp(text.data, manifest->text.data, text.size) == 0 && lock_is_current(manifest);
}

void manifest_free(Manifest *manifest)
{
    json_decref(manifest->schemas);
    arena_free(&manifest->arena);
}
