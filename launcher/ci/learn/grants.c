#include "ci/learn/grants.h"

#include <fnmatch.h>
#include <fts.h>
#include <limits.h>

#include "base/path.h"

#define TMP "/tmp"
#define SHARED_FOLDERS "/@(*|@(etc|var|usr|run|proc|sys|dev|mnt|media)/*|usr/local/*)"
#define CREDENTIALS                                                                                \
    "@(?(.)@(ssh|secrets)|.@(gnupg|aws|azure|kube|docker|password-store)|credentials|keyrings|"    \
    "gcloud|.env?(.*)|.@(netrc|npmrc|pypirc|pgpass|git-credentials)|?(g)shadow?(-)|"               \
    "id_@(rsa|ecdsa|ed25519)|*.@(pem|key|p12))"
#define OTHERS_CODE "@(node_modules|site-packages|.git|certs)"

enum {
    MOST_ENTRIES = 200000,
    MOST_FOUND = 40,
    FOLDER_FROM = 4, /* so many of its entries are needed, and the folder stands for them */
};

typedef struct {
    Arena *arena;
    Needs *needs;
    Strings runtimes;
    json_t *wanted; /* from paths to RIGHTS_READ, RIGHTS_RUN or RIGHTS_WRITE */
    bool has_private_tmp;
} GrantBuilder;

static bool is_credential(const char *path)
{
    return fnmatch(CREDENTIALS, path_name(path), FNM_EXTMATCH) == 0 ||
           ends_with(path, "/.config/gh") || ends_with(path, "/ssl/private");
}

bool is_in_credentials(const char *path)
{
    SCOPED(arena_free) Arena arena = {0};
    while (strlen(path) > 1 && !is_credential(path))
        path = path_parent(&arena, path);
    return strlen(path) > 1;
}

/* Those down to that many levels beneath it. Clears `is_whole` where there is too much to search.
 */
static Strings credentials_in(Arena *arena, const char *folder, int levels, bool *is_whole)
{
    Strings found = {0};
    FTS *walk = allocated(
        fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL));
    FTSENT *entry;
    for (size_t seen = 0;
         (entry = fts_read(walk)) && seen < MOST_ENTRIES && found.count < MOST_FOUND; seen++) {
        if (!entry->fts_level || entry->fts_info == FTS_DP)
            continue;
        bool is_one = is_credential(entry->fts_path);
        if (is_one)
            list_add(arena, &found, arena_copy(arena, entry->fts_path));
        if (is_one || entry->fts_level >= levels ||
            fnmatch(OTHERS_CODE, entry->fts_name, FNM_EXTMATCH) == 0)
            fts_set(walk, entry, FTS_SKIP);
    }
    *is_whole = *is_whole && !entry;
    fts_close(walk);
    return found;
}

/* The root, a home folder or one above it, or a folder of credentials. */
static bool is_never_granted(Arena *arena, const char *folder)
{
    return path_holds_home(arena, folder) || is_in_credentials(folder);
}

bool is_shared(const char *folder)
{
    return fnmatch(SHARED_FOLDERS, folder, FNM_EXTMATCH | FNM_PATHNAME) == 0 ||
           fnmatch("*/.@(config|local|local/share|cache)", folder, FNM_EXTMATCH) == 0;
}

/* Also one that holds credentials, or that many programs share. */
static bool is_granted_only_on_need(Arena *arena, const char *folder)
{
    bool is_whole = true;
    return is_never_granted(arena, folder) || is_shared(folder) ||
           credentials_in(arena, folder, 1, &is_whole).count;
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_covered(Arena *arena, const json_t *grants, const char *path, unsigned rights)
{
    for (; !equal(path, "/"); path = path_parent(arena, path))
        if ((rights_at(grants, path) & rights) == rights)
            return true;
    return false;
}

/* Python lists its script's folder and the current one whether or not it needs them. */
static void add_python_folders(Arena *arena, Needs *needs, const char *cwd, Strings words)
{
    SCOPED_JSON json_t *in_use = json_object();
    const char *path;
    json_t *rights;
    json_object_foreach(needs->paths, path, rights)
        if (ends_with(path, ".pyc") && ends_with(path_parent(arena, path), "/__pycache__"))
            add_rights(in_use, path_parent(arena, path_parent(arena, path)), RIGHT_LIST);
        else if (!strings_contain(words, path) &&
                 (ends_with(path, ".py") || ends_with(path, ".so")))
            add_rights(in_use, path_parent(arena, path), RIGHT_LIST);
    json_object_foreach(needs->python_folders, path, rights)
        if (!is_never_granted(arena, path_parent(arena, path)))
            add_rights(in_use, path_parent(arena, path), RIGHT_LIST);
    json_object_foreach(needs->python_folders, path, rights) {
        bool is_probe = equal(path, cwd);
        for_each(word, words)
            is_probe =
                is_probe || (ends_with(*word, ".py") && equal(path, path_parent(arena, *word)));
        if (!is_probe || rights_at(in_use, path))
            add_rights(needs->paths, path, RIGHT_LIST);
    }
}

static void note_runtime(GrantBuilder *builder, const char *program)
{
    const char *runtime = runtime_holding(builder->arena, program);
    if (runtime && !is_never_granted(builder->arena, runtime) &&
        !strings_contain(builder->runtimes, runtime))
        list_add(builder->arena, &builder->runtimes, runtime);
}

/* What the run has made in /tmp and removed again. */
static bool is_temporary(Arena *arena, const char *path)
{
    return path_below(path, TMP) &&
           !exists(
               arena_slice(arena, path, strlen(TMP "/") + strcspn(path + strlen(TMP "/"), "/")));
}

/* The nearest that is there for the next run, and that a manifest can spell. */
static const char *grantable(Arena *arena, const char *path)
{
    while (!exists(path) || strchr(path, '*') || !equal(printable(arena, path), path))
        path = path_parent(arena, path);
    return path;
}

static void want(GrantBuilder *builder, const char *used, unsigned rights)
{
    Arena *arena = builder->arena;
    if (is_temporary(arena, used) && !(rights & RIGHT_EXEC)) {
        builder->has_private_tmp = true;
        return;
    }
    const char *path =
        grantable(arena, rights & (RIGHT_NAME | RIGHT_SOCKET) ? path_parent(arena, used) : used);
    unsigned kind =
        (rights & RIGHTS_CHANGE ? RIGHTS_WRITE : 0U) | (rights & RIGHT_EXEC ? RIGHTS_RUN : 0U);
    for_each(runtime, builder->runtimes)
        if (!(rights & RIGHTS_CHANGE) && path_within(used, *runtime)) {
            path = *runtime;
            kind = RIGHTS_RUN;
        }
    if (!is_folder(path) || !is_never_granted(arena, path)) {
        add_rights(builder->wanted, path, kind ?: RIGHTS_READ);
        return;
    }
    needs_note(builder->needs,
               "it needs all of %s to %s %s, and /, home folders and credentials are never "
               "granted; have it work in a folder of its own",
               path, operation_deed(operation_for(rights)), used);
}

/* From each folder to the names in it that lead to something wanted with those rights. */
static json_t *branches_of(const GrantBuilder *builder, unsigned kind)
{
    json_t *branches = json_object();
    const char *wanted;
    json_t *rights;
    json_object_foreach(builder->wanted, wanted, rights)
        for (const char *path = wanted;
             (rights_at(builder->wanted, wanted) & kind) == kind && !equal(path, "/");) {
            const char *folder = path_parent(builder->arena, path);
            bool is_known = json_object_get(branches, folder);
            if (!is_known)
                json_object_set_new(branches, folder, json_object());
            json_object_set_new(json_object_get(branches, folder), path, json_null());
            path = is_known ? "/" : folder;
        }
    return branches;
}

/* Adds them to `granted` too, and leaves out what that has already. */
static Strings list_grants(GrantBuilder *builder, unsigned kind, json_t *granted)
{
    Arena *arena = builder->arena;
    SCOPED_JSON json_t *branches = branches_of(builder, kind);
    SCOPED_JSON json_t *chosen = json_object();
    Strings listed = {0};
    const char *path;
    json_t *value;
    json_object_foreach(branches, path, value)
        if (json_object_size(value) >= FOLDER_FROM && !is_granted_only_on_need(arena, path))
            add_rights(chosen, path, kind);
    json_object_update_missing(chosen, builder->wanted);
    json_object_foreach(chosen, path, value)
        if ((rights_at(chosen, path) & kind) == kind && !is_covered(arena, granted, path, kind) &&
            !is_covered(arena, chosen, path_parent(arena, path), kind))
            list_add(arena, &listed, arena_copy(arena, path));
    for_each(each, listed)
        add_rights(granted, *each, kind);
    return sorted(listed);
}

static bool is_used(const Needs *needs, const char *root)
{
    const char *path;
    json_t *rights;
    json_object_foreach(needs->paths, path, rights)
        if (path_within(path, root))
            return true;
    return false;
}

static Strings unused_credentials(const GrantBuilder *builder, json_t *granted)
{
    Strings unused = {0};
    const char *folder;
    json_t *rights;
    json_object_foreach(granted, folder, rights) {
        bool is_whole = true;
        Strings found =
            credentials_in(builder->arena, folder,
                           rights_at(granted, folder) & RIGHT_EXEC ? 1 : INT_MAX, &is_whole);
        if (!is_whole)
            needs_note(builder->needs,
                       "%s is too large to search for credentials; add those to `deny`", folder);
        for_each(path, found)
            if (!is_used(builder->needs, *path) && !strings_contain(unused, *path))
                list_add(builder->arena, &unused, *path);
    }
    return unused;
}

DraftGrants grants_for(Arena *arena, Needs *needs, const char *cwd, Strings words)
{
    SCOPED_JSON json_t *wanted = json_object();
    SCOPED_JSON json_t *granted = json_object();
    GrantBuilder builder = {arena, needs, .wanted = wanted};
    const char *path;
    json_t *rights;
    add_python_folders(arena, needs, cwd, words);
    json_object_foreach(needs->paths, path, rights)
        if ((json_integer_value(rights) & RIGHT_EXEC) || ends_with(path, "/pyvenv.cfg"))
            note_runtime(&builder, path);
    if (words.count)
        note_runtime(&builder, words.items[0]);
    json_object_foreach(needs->paths, path, rights)
        want(&builder, path, (unsigned)json_integer_value(rights));

    DraftGrants grants = {.write = list_grants(&builder, RIGHTS_WRITE, granted),
                          .has_private_tmp = builder.has_private_tmp};
    grants.exec = list_grants(&builder, RIGHTS_RUN, granted);
    grants.read = list_grants(&builder, RIGHTS_READ, granted);
    grants.deny = unused_credentials(&builder, granted);
    return grants;
}
