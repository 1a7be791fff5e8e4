#include "ci/lock/file.h"

#include <unistr.h>

#include "base/path.h"
#include "base/replace.h"
#include "base/text.h"
#include "policy/manifest/lock.h"

const char *lock_file_of(Arena *arena, const Manifest *manifest)
{
    return lock_path_for(arena, manifest->home);
}

json_t *lock_read(Arena *arena, const char *path, const char **fault, Error *error)
{
    Bytes text = lock_read_text(arena, path);
    size_t start = starts_with(text.data, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    SCOPED_JSON json_t *lock =
        json_loads(text.data + start, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);
    uint64_t version = json_count_at(lock, "version");
    if (version > LOCK_VERSION) {
        error_set(error, REASON_MANIFEST_INVALID, 0,
                  "%s is of a version that this Reach does not read; upgrade Reach", path);
        return NULL;
    }
    *fault = NULL;
    if (version && json_is_object(json_object_get(lock, "servers")))
        return json_incref(lock);
    *fault = access(path, F_OK) < 0 ? "is missing" : "is broken or unreadable";
    return json_pack("{si s{}}", "version", LOCK_VERSION, "servers");
}

/* A reviewer has to see all that the model will, so what a screen would hide is escaped. */
static void add_visibly(Buffer *text, const char *json)
{
    for (const char *at = json; *at;) {
        SCOPED(arena_free) Arena arena = {0};
        ucs4_t code;
        size_t size = (size_t)u8_mbtouc(&code, (const uint8_t *)at, strnlen(at, 4));
        const char *character = code < 0x7f ? NULL : arena_slice(&arena, at, size);
        if (!character || equal(printable(&arena, character), character))
            buffer_add(text, at, size);
        else if (code <= 0xffff)
            buffer_add_text(text, arena_format(&arena, "\\u%04X", code));
        else
            buffer_add_text(text, arena_format(&arena, "\\u%04X\\u%04X", 0xd7c0 + (code >> 10),
                                               0xdc00 + (code & 0x3ff)));
        at += size;
    }
}

/* With 15 digits 0.1 stays as it is, but a few numbers need 17. */
static char *lock_spelled(const json_t *lock)
{
    const size_t layout = JSON_INDENT(2) | JSON_SORT_KEYS;
    SCOPED_MEMORY char *brief = allocated(json_dumps(lock, layout | JSON_REAL_PRECISION(15)));
    SCOPED_JSON json_t *again = json_loads(brief, JSON_ALLOW_NUL, NULL);
    return allocated(json_equal(again, lock) ? strdup(brief) : json_dumps(lock, layout));
}

bool lock_write(const char *path, const json_t *lock, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(buffer_free) Buffer text = {0};
    SCOPED_MEMORY char *json = lock_spelled(lock);
    add_visibly(&text, json);
    buffer_add_text(&text, "\n");
    if (text.size > LARGEST_LOCK)
        return fail(error, REASON_MANIFEST_INVALID,
                    "%s would be over 16M; move some servers to a manifest of their own", path);
    return equal(lock_read_text(&arena, path).data, text.data) ||
           replace_file(path, text.data, text.size, DEFFILEMODE) ||
           fail(error, REASON_USAGE, "cannot write %s: %m; run this as the manifest's owner", path);
}
