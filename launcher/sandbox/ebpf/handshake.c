#include "sandbox/ebpf/handshake.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include "base/path.h"
#include "base/strings.h"
#include "bpf/slot.h"

#define NOT_JUDGED                                                                                 \
    "the LSM programs do not judge the tool's process; renew them with `reach bpf unload`, or "    \
    "use --enforcer landlock"

static bool is_shown(const char *path)
{
    SCOPED_FD int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return fd < 0 && errno == PROOF_ERRNO;
}

bool handshake_show_sockets(const Plan *plan, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    for_each(endpoint, plan->connects) {
        if (endpoint->protocol != PROTOCOL_UNIX || *endpoint->name != '/')
            continue;
        /* A socket that is not there yet will be on the mount of the folder above it. */
        for (const char *path = endpoint->name; !is_shown(path); path = path_parent(&arena, path))
            if (errno == EMFILE)
                return fail_at(error, REASON_PROTECTION_UNAVAILABLE, endpoint->line,
                               "the declared Unix sockets lie on too many mounts for the ebpf "
                               "enforcer; use --enforcer landlock");
            else if (equal(path, "/"))
                return fail(error, REASON_PROTECTION_UNAVAILABLE, NOT_JUDGED);
    }
    return true;
}

/* The filter lets execve through, so another syscall, which it does not, waits in its place. */
bool handshake_prove_and_wait(Error *error)
{
    if (!is_shown("/"))
        return fail(error, REASON_PROTECTION_UNAVAILABLE, NOT_JUDGED);
    return prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
           fail(error, REASON_PROTECTION_UNAVAILABLE, "the supervisor has gone: %m; try again");
}
