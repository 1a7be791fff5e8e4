#include "server/workers/client_streams.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/passing.h"
#include "sandbox/setup/streams.h"

enum {
    TIMEOUT_MS = 10000
};

/* The kernel's own files may judge a write by the writer, who would be the sidecar. A folder or an
 * O_PATH descriptor would lead into the client's mounts. */
static bool is_stream(int fd)
{
    struct stat status;
    struct statfs system;
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || (flags & O_PATH) || fstat(fd, &status) < 0 || S_ISDIR(status.st_mode) ||
        fstatfs(fd, &system) < 0)
        return false;
    return (flags & O_ACCMODE) == O_RDONLY ||
           (system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC &&
            system.f_type != CGROUP_SUPER_MAGIC && system.f_type != CGROUP2_SUPER_MAGIC &&
            system.f_type != ANON_INODE_FS_MAGIC);
}

bool client_streams_receive(int link, Error *error)
{
    int streams[3] = {-1, -1, -1};
    char byte;
    bool are_fine = poll(&(struct pollfd){link, POLLIN}, 1, TIMEOUT_MS) > 0 &&
                    receive_with_fds(link, &byte, sizeof byte, streams, COUNT(streams));
    for (int number = 0; number <= STDERR_FILENO; number++)
        are_fine = are_fine && is_stream(streams[number]) && dup2(streams[number], number) >= 0;
    streams_close(streams);
    return are_fine || fail(error, REASON_USAGE,
                            "the caller's three standard streams did not come within 10 s, or one "
                            "is no stream; use a pipe, socket, terminal or ordinary file for each");
}
