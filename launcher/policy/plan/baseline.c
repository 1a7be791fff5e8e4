/* What every tool may use. Nothing here holds a user's data or a secret, which is why /etc and
 * /usr/local are listed part by part. */
#include <fcntl.h>

#include "base/cleanup.h"
#include "policy/plan/planner.h"

#define DEVICE (RIGHT_READ | RIGHT_WRITE)

/* A look-up and a Landlock rule cost every launch, and a brokered open only the tools that make it.
 * In the first two kinds, a symlink grants what it leads to. */
typedef enum {
    SELDOM_USED,
    ALWAYS_USED,
    BY_NAME_ALONE, /* mostly the kernel's files, whose inodes no rule could hold on to */
} Kind;

static const struct {
    const char *folder;
    const char *names; /* separated by spaces; a seldom used one may end in `*` */
    unsigned rights;
    const char *why;
    Kind kind;
} BASELINE[] = {
    {"/usr", "bin sbin lib lib32 lib64 libx32 libexec share include games", RIGHTS_RUN,
     "the system's programs and libraries", ALWAYS_USED},
    {"/usr/local", "bin sbin lib lib64 libexec share include go", RIGHTS_RUN,
     "the system's programs and libraries", ALWAYS_USED},
    {"/", "bin sbin lib lib32 lib64", RIGHTS_RUN, "the system's programs and libraries",
     ALWAYS_USED},

    {"/etc", "ld.so.cache", RIGHTS_READ, "finding libraries", ALWAYS_USED},
    {"/etc", "ld.so.conf ld.so.conf.d ld.so.preload ld-musl-* alternatives", RIGHTS_READ,
     "finding libraries"},
    {"/etc", "passwd group nsswitch.conf shells login.defs", RIGHTS_READ, "names of users"},
    {"/etc",
     "hosts hostname host.conf resolv.conf gai.conf services protocols networks rpc netconfig",
     RIGHTS_READ, "names of hosts and services"},
    {"/etc", "localtime timezone locale.alias locale.conf default/locale", RIGHTS_READ,
     "time zone and locale"},
    {"/etc", "os-release lsb-release debian_version redhat-release alpine-release", RIGHTS_READ,
     "the name of the system"},
    {"/etc",
     "ssl/certs ssl/cert.pem ssl/openssl.cnf ssl/certs/ca-certificates.crt ca-certificates "
     "pki/tls/certs pki/tls/openssl.cnf pki/ca-trust crypto-policies gnutls gcrypt gss krb5.conf",
     RIGHTS_READ, "trusted certificates and cipher settings"},
    {"/etc", "mime.types magic magic.mime fonts terminfo inputrc papersize groff manpath.config",
     RIGHTS_READ, "file types, fonts and terminals"},
    {"/etc",
     "profile profile.d bash.bashrc bashrc bash_completion bash_completion.d zsh vim nanorc",
     RIGHTS_READ, "start-up files of shells and editors"},
    {"/etc",
     "python* perl java* php ruby R ImageMagick-* gitconfig gitattributes debuginfod xattr.conf "
     "gdb iproute2 maven/m2.conf maven/logging "
     "selinux/config dpkg/dpkg.cfg dpkg/dpkg.cfg.d dpkg/origins postgresql-common/user_clusters",
     RIGHTS_READ, "settings of runtimes and common programs"},
    {"/var",
     "cache/fontconfig cache/man lib/dpkg/status lib/dpkg/info lib/dpkg/diversions "
     "lib/dpkg/updates lib/dpkg/triggers lib/dpkg/arch",
     RIGHTS_READ, "indexes of the system's fonts, manuals and packages", BY_NAME_ALONE},

    {"/dev", "null zero full random urandom", DEVICE, "harmless devices", ALWAYS_USED},
    {"/dev", "tty ptmx", DEVICE, "its own terminal", ALWAYS_USED},

    {"/proc", "self", RIGHTS_READ, "the call's own processes", BY_NAME_ALONE},
    {"/proc", "self/comm self/coredump_filter", RIGHT_READ | RIGHT_WRITE,
     "the call's own processes", BY_NAME_ALONE},
    {"/proc",
     "cpuinfo meminfo stat vmstat loadavg uptime version version_signature filesystems cgroups "
     "devices tty/drivers sys/crypto sys/vm sys/fs/file-max sys/fs/nr_open sys/fs/pipe-max-size "
     "sys/fs/inotify sys/net/core sys/net/ipv4/ip_local_port_range sys/net/ipv6/bindv6only",
     RIGHTS_READ, "the size and settings of the machine", BY_NAME_ALONE},
    {"/proc/sys/kernel",
     "osrelease ostype version hostname pid_max threads-max ngroups_max cap_last_cap random "
     "overflowuid overflowgid core_pattern shmmax",
     RIGHTS_READ, "the size and settings of the machine", BY_NAME_ALONE},
    {"/sys", "devices/system/cpu devices/system/node kernel/mm fs/cgroup", RIGHTS_READ,
     "the size and settings of the machine", BY_NAME_ALONE},
};

typedef struct {
    const char *name;
    bool is_plain; /* a file or a folder, and no symlink */
} FolderEntry;

/* One listing of a folder answers for all its names, many of which a host does not have. */
typedef struct {
    const char *typed;
    const char *path;
    LIST(FolderEntry) entries;
} Folder;

static void list_folder(Arena *arena, Folder *folder)
{
    SCOPED_FOLDER DIR *listing = open_folder(AT_FDCWD, folder->path);
    for (const struct dirent *entry; listing && (entry = next_entry(listing));)
        list_add(arena, &folder->entries,
                 (FolderEntry){arena_copy(arena, entry->d_name),
                               entry->d_type == DT_REG || entry->d_type == DT_DIR});
}

static void add_by_name(Planner *planner, const char *path, Grant grant)
{
    grant.path = path;
    grant.extent = EXTENT_NAMED;
    list_add(planner->arena, &planner->plan->grants, grant);
}

static bool is_granted(const Plan *plan, const char *path, unsigned rights)
{
    for_each(earlier, plan->grants)
        if (earlier->origin == ORIGIN_SYSTEM && !(rights & ~earlier->rights) &&
            path_within(path, earlier->path))
            return true;
    return false;
}

static void add_resolved(Planner *planner, const Folder *folder, const char *name, Kind kind,
                         Grant grant)
{
    Resolved target = path_resolve_in(planner->arena, folder->path, name);
    if (target.error ||
        (target.links.count && is_granted(planner->plan, target.path, grant.rights)))
        return;
    if (kind == ALWAYS_USED)
        add_grant(planner, &target, grant);
    else
        add_by_name(planner, target.path, grant);
}

static void add_listed(Planner *planner, Folder *folder, const char *name, Grant grant)
{
    size_t length = strcspn(name, "/*");
    if (!folder->entries.count)
        list_folder(planner->arena, folder);
    for_each(entry, folder->entries) {
        if (*entry->name != *name || strncmp(entry->name, name, length) != 0 ||
            (entry->name[length] && name[length] != '*'))
            continue;
        if (entry->is_plain && name[length] != '/')
            add_by_name(planner, path_join(planner->arena, folder->path, entry->name), grant);
        else
            add_resolved(planner, folder, name[length] == '/' ? name : entry->name, SELDOM_USED,
                         grant);
    }
}

void plan_baseline(Planner *planner)
{
    Arena *arena = planner->arena;
    unsigned withheld = planner->tool->sandbox.system_programs.value ? 0 : RIGHT_EXEC;
    Folder folder = {""};
    for (size_t i = 0; i < COUNT(BASELINE); i++) {
        const char *typed = BASELINE[i].folder;
        Kind kind = BASELINE[i].kind;
        if (!equal(folder.typed, typed))
            folder =
                (Folder){typed, kind == BY_NAME_ALONE ? typed : path_resolve(arena, typed).path};
        Grant grant = {.rights = BASELINE[i].rights & ~withheld, .why = BASELINE[i].why};
        char *names = arena_copy(arena, BASELINE[i].names);
        for (const char *name; (name = strsep(&names, " "));) {
            if (kind == BY_NAME_ALONE)
                add_by_name(planner, path_join(arena, folder.path, name), grant);
            else if (kind == ALWAYS_USED)
                add_resolved(planner, &folder, name, kind, grant);
            else
                add_listed(planner, &folder, name, grant);
        }
    }
    Grant processes = {"/proc", RIGHT_LIST, .why = "the numbers of processes",
                       .extent = EXTENT_FILE};
    list_add(arena, &planner->plan->grants, processes);
}
