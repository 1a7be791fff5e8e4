#include "learn/caution.h"

#include <fnmatch.h>

#include "base/text.h"

#define SHARED_FOLDERS "/@(*|@(etc|var|usr|run|proc|sys|dev|mnt|media)/*|usr/local/*)"

static const char *const CREDENTIALS[] = {
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".password-store",
    ".secrets",
    "secrets",
    "credentials",
    "keyrings",
    ".config/gcloud",
    ".config/gh",
    "gcloud",
    "share/keyrings",
    "ssl/private",
    "ssh",
    ".env",
    ".netrc",
    ".pgpass",
    ".git-credentials",
};

bool is_in_credentials(const char *path)
{
    for (size_t i = 0; i < COUNT(CREDENTIALS); i++) {
        size_t length = strlen(CREDENTIALS[i]);
        for (const char *at = path; (at = strstr(at + 1, CREDENTIALS[i]));)
            if (at[-1] == '/' && (!at[length] || at[length] == '/'))
                return true;
    }
    return false;
}

Strings credentials_in(Arena *arena, const char *folder)
{
    Strings found = {0};
    for (size_t i = 0; i < COUNT(CREDENTIALS); i++) {
        const char *path = path_join(arena, folder, CREDENTIALS[i]);
        if (access(path, F_OK) == 0)
            list_add(arena, &found, path);
    }
    return found;
}

bool is_never_granted(Arena *arena, const char *folder)
{
    return path_holds_home(arena, folder) || is_in_credentials(folder);
}

bool is_granted_only_on_need(Arena *arena, const char *folder)
{
    return is_never_granted(arena, folder) || credentials_in(arena, folder).count ||
           fnmatch(SHARED_FOLDERS, folder, FNM_EXTMATCH | FNM_PATHNAME) == 0 ||
           fnmatch("*/.@(config|local|local/share|cache)", folder, FNM_EXTMATCH) == 0;
}
