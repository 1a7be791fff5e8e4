#include "ci/learn/caution.h"

#include <fnmatch.h>
#include <fts.h>

#include "base/text.h"

#define SHARED_FOLDERS "/@(*|@(etc|var|usr|run|proc|sys|dev|mnt|media)/*|usr/local/*)"
#define CREDENTIALS                                                                                \
    "@(?(.)@(ssh|secrets)|.@(gnupg|aws|azure|kube|docker|password-store)|credentials|keyrings|"    \
    "gcloud|.env?(.*)|.@(netrc|npmrc|pypirc|pgpass|git-credentials)|?(g)shadow?(-)|"               \
    "id_@(rsa|ecdsa|ed25519)|*.@(pem|key|p12))"
#define OTHERS_CODE "@(node_modules|site-packages|.git|certs)"

enum {
    MOST_ENTRIES = 200000,
    MOST_FOUND = 40,
};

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

Strings credentials_in(Arena *arena, const char *folder, int levels, bool *is_whole)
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

bool is_never_granted(Arena *arena, const char *folder)
{
    return path_holds_home(arena, folder) || is_in_credentials(folder);
}

bool is_shared(const char *folder)
{
    return fnmatch(SHARED_FOLDERS, folder, FNM_EXTMATCH | FNM_PATHNAME) == 0 ||
           fnmatch("*/.@(config|local|local/share|cache)", folder, FNM_EXTMATCH) == 0;
}

bool is_granted_only_on_need(Arena *arena, const char *folder)
{
    bool is_whole = true;
    return is_never_granted(arena, folder) || is_shared(folder) ||
           credentials_in(arena, folder, 1, &is_whole).count;
}
