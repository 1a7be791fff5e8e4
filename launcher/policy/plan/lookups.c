/* How a plan looks at the host's files. A look-up that gives no answer could leave a rule on the
 * wrong file, so it fails the plan. */
#include <fcntl.h>

#include "policy/plan/planner.h"

static bool may_note_failure(const Planner *planner)
{
    return planner->lookups && !planner->lookups->failure.reason;
}

static void note_failure(const Planner *planner, const char *path, int cause)
{
    if (may_note_failure(planner))
        error_set(&planner->lookups->failure, REASON_PROTECTION_UNAVAILABLE, 0,
                  "files: cannot look up %s: %s; a rule might miss its file, so mend that file "
                  "system, or try again",
                  path, strerror(cause));
}

static Resolved checked(const Planner *planner, const char *path, Resolved found)
{
    bool is_an_answer = !found.error || found.error == ENOENT || found.error == ENOTDIR ||
                        found.error == EACCES || found.error == ELOOP ||
                        found.error == ENAMETOOLONG;
    if (!is_an_answer)
        note_failure(planner, path, found.error);
    return found;
}

Resolved plan_resolve(const Planner *planner, const char *path)
{
    return checked(planner, path, path_resolve(planner->arena, path));
}

Resolved resolve_for_rule(const Planner *planner, const char *path)
{
    Resolved found = plan_resolve(planner, path);
    const ClosedPaths *closed = planner->lookups ? &planner->lookups->closed : NULL;
    if (found.error == EACCES && closed && closed->resolve &&
        !closed->resolve(closed->link, planner->arena, path, &found))
        note_failure(planner, path, EACCES);
    return checked(planner, path, found);
}

int open_for_rule(const Planner *planner, const char *path, mode_t type)
{
    struct stat status;
    if (stat(path, &status) == 0) {
        if ((status.st_mode & S_IFMT) != type)
            return -1;
        int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        if (fd >= 0)
            return fd;
    }
    if (errno != EACCES || !planner->lookups->closed.open || !planner->tool->sandbox.write.count)
        return -1;
    Resolved file = resolve_for_rule(planner, path);
    if (file.error || (file.status.st_mode & S_IFMT) != type)
        return -1;
    int fd = planner->lookups->is_led_by_tool ? -1 : planner->lookups->closed.open(path);
    if (fd < 0 && may_note_failure(planner))
        error_set(&planner->lookups->failure, REASON_PROTECTION_UNAVAILABLE, 0,
                  "files: cannot read %s, which may name a program that git runs; let the tools' "
                  "user read it, or give root alone the manifest and each file or symlink that "
                  "leads there",
                  file.path);
    return fd;
}
