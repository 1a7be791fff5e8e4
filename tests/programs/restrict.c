/* restrict OPTION... -- COMMAND: runs a command as a more limited host would. Nothing that it does
 * is seen outside the command's own processes.
 *
 *   --bind FROM:TO       a file or folder in another's place
 *   --tmpfs FOLDER:OPTIONS  an empty file system
 *   --cgroup FOLDER      inside that cgroup
 *   --docker             Docker's default capabilities
 *   --user ID:GROUP      that user and group, and a member of GROUP
 *   --user ID            that user and group
 *   --refuse NAME        EPERM for a syscall; `namespaces` stands for clone with one
 *   --lack NAME          ENOSYS for a syscall
 */
#include <err.h>
#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#define DOCKER_CAPABILITIES 0xa80425fbULL

static void must(bool is_done, const char *what)
{
    if (!is_done)
        err(99, "%s", what);
}

static void mount_privately(const char *source, const char *target, const char *type,
                            const char *options)
{
    must(unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
             mount(source, target, type, type ? 0 : MS_BIND, options) == 0,
         target);
}

static void enter_cgroup(const char *folder)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/cgroup.procs", folder);
    FILE *members = fopen(path, "w");
    must(members && fputs("0", members) >= 0 && fclose(members) == 0, path);
}

static void take_away(scmp_filter_ctx filter, const char *name, unsigned error)
{
    static const unsigned NAMESPACES[] = {CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID};
    if (strcmp(name, "namespaces") != 0)
        must(seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), seccomp_syscall_resolve_name(name),
                              0) == 0,
             name);
    for (size_t i = 0; i < 3 && strcmp(name, "namespaces") == 0; i++)
        must(seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), SCMP_SYS(clone), 1,
                              SCMP_A0(SCMP_CMP_MASKED_EQ, NAMESPACES[i], NAMESPACES[i])) == 0,
             name);
}

static void apply(const char *option, char *value, scmp_filter_ctx filter)
{
    unsigned id = (unsigned)strtoul(value, NULL, 10);
    const char *first = strsep(&value, ":");
    if (strcmp(option, "--bind") == 0)
        mount_privately(first, value, NULL, NULL);
    else if (strcmp(option, "--tmpfs") == 0)
        mount_privately("test", first, "tmpfs", value);
    else if (strcmp(option, "--cgroup") == 0)
        enter_cgroup(first);
    else if (strcmp(option, "--user") == 0)
        must(setgroups(value ? 1 : 0, &(gid_t){(gid_t)strtoul(value ?: "", NULL, 10)}) == 0 &&
                 setgid(id) == 0 && setuid(id) == 0,
             option);
    else
        take_away(filter, first, strcmp(option, "--lack") == 0 ? ENOSYS : EPERM);
}

int main(int argc, char **argv)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    bool filters = false;
    int at = 1;
    for (; at + 1 < argc && strcmp(argv[at], "--") != 0; at++) {
        filters = filters || strcmp(argv[at], "--refuse") == 0 || strcmp(argv[at], "--lack") == 0;
        if (strcmp(argv[at], "--docker") == 0) {
            for (int capability = 0; capability <= CAP_LAST_CAP; capability++)
                must((DOCKER_CAPABILITIES >> capability & 1) ||
                         prctl(PR_CAPBSET_DROP, capability) == 0,
                     "--docker");
        } else {
            apply(argv[at], argv[at + 1], filter);
            at++;
        }
    }
    must(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW) == 0 &&
             (!filters || seccomp_load(filter) == 0),
         "seccomp");
    execvp(argv[at + 1], argv + at + 1);
    err(99, "%s", argv[at + 1]);
}
