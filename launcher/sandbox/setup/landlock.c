#include "sandbox/setup/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "policy/plan/decide.h"

/* Debian 12's headers stop at ABI 2. */
#define FS_TRUNCATE (1ULL << 14)
#define NET_BIND_AND_CONNECT_TCP 3ULL
#define SCOPE_ABSTRACT_SOCKETS 1ULL
#define SCOPE_SIGNALS 2ULL
#define FS(name) LANDLOCK_ACCESS_FS_##name
#define FS_OF_A_FILE (FS(EXECUTE) | FS(READ_FILE) | FS(WRITE_FILE) | FS_TRUNCATE)

#define CANNOT_APPLY "files: cannot apply Landlock: %m; let the launcher use the landlock syscalls"

enum {
    ABI_TRUNCATE = 3,
    ABI_NETWORK = 4,
    ABI_SCOPES = 6,
};

typedef struct {
    uint64_t handled_access_fs;
    uint64_t handled_access_net;
    uint64_t scoped;
} RulesetAttributes;

static const struct {
    unsigned right;
    uint64_t access;
} ACCESS[] = {
    {RIGHT_READ, FS(READ_FILE)},
    {RIGHT_LIST, FS(READ_DIR)},
    {RIGHT_EXEC, FS(EXECUTE) | FS(READ_FILE)},
    {RIGHT_WRITE, FS(WRITE_FILE) | FS_TRUNCATE},
    {RIGHT_NAME, FS(MAKE_REG) | FS(MAKE_DIR) | FS(MAKE_SYM) | FS(MAKE_FIFO) | FS(MAKE_SOCK) |
                     FS(REMOVE_FILE) | FS(REMOVE_DIR) | FS(REFER)},
};

int landlock_abi(void)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    return abi < 0 ? 0 : (int)abi;
}

/* The broker makes every connection, so the network rights and scopes are a second wall that no
 * rule opens. */
static Ruleset make_ruleset(int abi)
{
    RulesetAttributes attributes = {
        .handled_access_fs = (abi >= ABI_TRUNCATE ? FS_TRUNCATE << 1 : FS_TRUNCATE) - 1,
        .handled_access_net = abi >= ABI_NETWORK ? NET_BIND_AND_CONNECT_TCP : 0,
        .scoped = abi >= ABI_SCOPES ? SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS : 0,
    };
    return (Ruleset){(int)syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0),
                     attributes.handled_access_fs};
}

static bool allow(const Ruleset *ruleset, int fd, uint64_t access)
{
    struct landlock_path_beneath_attr rule = {access & ruleset->handled, fd};
    return !rule.allowed_access ||
           syscall(SYS_landlock_add_rule, ruleset->fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

static bool allow_path(const Ruleset *ruleset, const char *path, unsigned rights, Extent extent)
{
    bool is_folder = extent == EXTENT_TREE;
    uint64_t access = 0;
    for (size_t i = 0; i < COUNT(ACCESS); i++)
        access |= rights & ACCESS[i].right ? ACCESS[i].access : 0;
    /* What has gone, or has become a symlink, since the plan was made is not granted. */
    SCOPED_FD int fd = open_without_links(AT_FDCWD, path, O_PATH | (is_folder ? O_DIRECTORY : 0));
    if (fd < 0)
        return errno == ENOENT || errno == ELOOP || errno == ENOTDIR || errno == EACCES;
    /* A folder that stands where a file stood must not become a grant of its tree. */
    struct stat status;
    if (!is_folder && fstat(fd, &status) < 0)
        return false;
    if (!is_folder && S_ISDIR(status.st_mode))
        return extent == EXTENT_FILE || allow(ruleset, fd, access);
    return allow(ruleset, fd, is_folder ? access : access & FS_OF_A_FILE);
}

static bool restrict_self(const Ruleset *ruleset)
{
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           syscall(SYS_landlock_restrict_self, ruleset->fd, 0) == 0;
}

bool landlock_open(Ruleset *ruleset, int abi, Error *error)
{
    *ruleset = abi ? make_ruleset(abi) : (Ruleset){-1};
    return !abi || ruleset->fd >= 0 || fail(error, REASON_PROTECTION_UNAVAILABLE, CANNOT_APPLY);
}

/* Beside any layer that handles files, each layer has to allow a move to another folder. One that
 * does forbids mounts, though. So with mounts, the broker makes the tool's moves. Without them,
 * Reach may itself be under such a layer. */
bool landlock_set_apart(int abi, bool will_mount, Error *error)
{
    if (abi < ABI_SCOPES)
        return true;
    RulesetAttributes attributes = {will_mount ? 0 : FS(REFER), .scoped = SCOPE_SIGNALS};
    SCOPED_FD int fd = (int)syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0);
    Ruleset ruleset = {fd, attributes.handled_access_fs};
    return (fd >= 0 && (will_mount || allow_path(&ruleset, "/", RIGHT_NAME, EXTENT_TREE)) &&
            restrict_self(&ruleset)) ||
           fail(error, REASON_PROTECTION_UNAVAILABLE, CANNOT_APPLY);
}

static bool add_grants(const Ruleset *ruleset, const Plan *plan, bool of_private, Error *error)
{
    for_each(grant, plan->grants) {
        if (ruleset->fd < 0 || !grant->kernel_rights ||
            (grant->origin == ORIGIN_PRIVATE) != of_private)
            continue;
        if (!allow_path(ruleset, grant->path, grant->kernel_rights, grant->extent))
            return fail_at(error, REASON_PROTECTION_UNAVAILABLE, grant->line,
                           "files: Landlock cannot grant %s: %m; grant a file or folder of an "
                           "ordinary file system",
                           grant->path);
    }
    return true;
}

bool landlock_grant_host(const Ruleset *ruleset, const Plan *plan, Error *error)
{
    return add_grants(ruleset, plan, false, error);
}

/* What the broker would else serve. In /proc, all beyond the plan is covered by now. A pipe needs
 * no rule to be opened as /dev/stdin, and takes none. */
static bool allow_unseen_reads(const Ruleset *ruleset, const Plan *plan)
{
    struct stat status;
    int flags = fcntl(STDIN_FILENO, F_GETFL);
    if (!(flags & O_PATH) && (flags & O_ACCMODE) != O_WRONLY && fstat(STDIN_FILENO, &status) == 0 &&
        !S_ISDIR(status.st_mode))
        allow(ruleset, STDIN_FILENO, FS(READ_FILE));
    for_each(file, plan->pinned_files)
        if (plan_decide(plan, file->path, RIGHT_READ).is_allowed &&
            !allow_path(ruleset, file->path, RIGHT_READ, EXTENT_FILE))
            return false;
    return allow_path(ruleset, "/proc", RIGHTS_READ, EXTENT_TREE);
}

bool landlock_confine(const Ruleset *ruleset, const Plan *plan, Error *error)
{
    return add_grants(ruleset, plan, true, error) &&
           (ruleset->fd < 0 ||
            ((!plan->reads_unseen || allow_unseen_reads(ruleset, plan)) &&
             restrict_self(ruleset)) ||
            fail(error, REASON_PROTECTION_UNAVAILABLE, CANNOT_APPLY));
}

bool landlock_confine_to_socket(int abi, int folder)
{
    if (!abi)
        return true;
    Ruleset ruleset = make_ruleset(abi);
    SCOPED_FD int owned = ruleset.fd;
    return owned >= 0 && allow(&ruleset, folder, FS(MAKE_SOCK)) && restrict_self(&ruleset);
}
