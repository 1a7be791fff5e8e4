#include "sandbox/host/pid_range.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/file.h"

enum {
    RESERVED = 300, /* the kernel does not come back to lower ones */
    RANGES = 251,
    STRIDE = 155, /* the golden section, which keeps calls that start together far apart */
};

/* An abstract name is the same for every user, and free again when its holder dies. */
static bool claim_range(int claim, int range)
{
    struct sockaddr_un name = {AF_UNIX};
    int length = snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "reach/pids/%d", range);
    size_t size = offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length;
    return bind(claim, (struct sockaddr *)&name, (socklen_t)size) == 0 || errno != EADDRINUSE;
}

/* The start follows from the keeper's ID on the host, so that calls in a row differ as well. It
 * stays clear of the host's newest processes, which a tool's attempt is most likely to name. */
bool pid_range_choose(PidRange *pid_range, int *claim, Error *error)
{
    char own[16] = "";
    char most[16];
    if (readlink("/proc/self", own, sizeof own - 1) < 0 ||
        !read_kernel_file(AT_FDCWD, "/proc/sys/kernel/pid_max", most, sizeof most))
        return fail(error, REASON_PROTECTION_UNAVAILABLE, "cannot read kernel.pid_max: %m");
    pid_t keeper = (pid_t)strtol(own, NULL, 10);
    pid_t limit = (pid_t)strtol(most, NULL, 10);
    int width = (limit - RESERVED) / RANGES;
    *claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    for (int tries = 0; tries < RANGES; tries++) {
        int range = (keeper + tries) % RANGES * STRIDE % RANGES;
        *pid_range =
            (PidRange){RESERVED + range * width + keeper / RANGES % (width / 2 + 1), limit};
        if (abs(pid_range->last - keeper) > limit / 16 && claim_range(*claim, range))
            break;
    }
    return true;
}

/* Where the kernel will not have it, the host's own IDs are the ones that do not collide. */
bool pid_range_begin(PidRange pid_range, Error *error)
{
    return write_kernel_file(AT_FDCWD, "/proc/sys/kernel/ns_last_pid", "%d", pid_range.last) ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "cannot give the call its own process IDs through kernel.ns_last_pid: %m");
}

bool pid_range_covers(PidRange pid_range, pid_t count, pid_t pid)
{
    pid_t ahead = pid - pid_range.last;
    return pid >= RESERVED && (ahead > 0 ? ahead : ahead + pid_range.limit - RESERVED) <= count;
}
