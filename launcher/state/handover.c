#include "state/handover.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/file.h"
#include "base/path.h"

/* All that Reach keeps at the top of a state folder. */
#define OWN_NAMES                                                                                  \
    "@(alerts|audit|audit.head|deliveries|exports|gates|gates.made|index|no-ebpf|parsed|running|"  \
    "sockets|unrecorded|lost+found|.draft-*)"

/* Each folder goes after what it holds, so that the new owner can change nothing under way, and so
 * that a move which is cut short goes on at the next start. */
static bool hand_over_tree(DIR *folder, uid_t uid, gid_t gid)
{
    for (const struct dirent *entry; (entry = next_entry(folder));) {
        struct stat status;
        if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            return false;
        if (status.st_uid == uid)
            continue;
        SCOPED_FOLDER DIR *inner =
            S_ISDIR(status.st_mode) ? open_folder(dirfd(folder), entry->d_name) : NULL;
        if (S_ISDIR(status.st_mode)
                ? !inner || !hand_over_tree(inner, uid, gid)
                : fchownat(dirfd(folder), entry->d_name, uid, gid, AT_SYMLINK_NOFOLLOW) < 0)
            return false;
    }
    return fchown(dirfd(folder), uid, gid) == 0;
}

bool state_hand_over(const char *folder, uid_t former, uid_t uid, gid_t gid, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    mkdir(folder, S_IRWXU);
    SCOPED_FOLDER DIR *top = open_folder(AT_FDCWD, path_real(&arena, folder));
    struct stat status;
    if (!top || fstat(dirfd(top), &status) < 0)
        return fail(error, REASON_AUDIT_UNAVAILABLE,
                    "cannot use the state folder %s: %m; make it, or point $REACH_STATE_DIR at "
                    "another folder",
                    folder);
    if (status.st_uid == uid || (status.st_uid != geteuid() && status.st_uid != former))
        return true;
    for (const struct dirent *entry; (entry = next_entry(top));)
        if (fnmatch(OWN_NAMES, entry->d_name, FNM_EXTMATCH) != 0)
            return fail(
                error, REASON_AUDIT_UNAVAILABLE,
                "the state folder %s goes to the sidecar's own user, and holds %s, which is "
                "not Reach's; move that out, or point $REACH_STATE_DIR at a folder of its own",
                folder, entry->d_name);
    rewinddir(top);
    return (fchmod(dirfd(top), S_IRWXU) == 0 && hand_over_tree(top, uid, gid)) ||
           fail(error, REASON_AUDIT_UNAVAILABLE,
                "cannot give the state folder %s to the sidecar's own user: %m; run `chown -R "
                "%u:%u` "
                "on it",
                folder, uid, gid);
}
