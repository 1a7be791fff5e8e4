#include "server/socket/listener.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include "server/protocol/exchange.h"

static bool remove_stale_socket(const struct sockaddr_un *address, Error *error)
{
    const char *path = address->sun_path;
    struct stat status;
    if (lstat(path, &status) < 0)
        return true;
    if (!S_ISSOCK(status.st_mode))
        return fail(error, REASON_USAGE,
                    "%s is there already, and is no socket; give another --socket", path);
    SCOPED_FD int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connect(probe, (const struct sockaddr *)address, sizeof *address) == 0 ||
        errno != ECONNREFUSED)
        return fail(error, REASON_USAGE,
                    "another server has the socket %s; stop it, or give another --socket", path);
    unlink(path);
    return true;
}

int listener_open(const char *path, Error *error)
{
    struct sockaddr_un address;
    if (!socket_address(path, &address, error) || !remove_stale_socket(&address, error))
        return -1;
    SCOPED_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    mode_t mask = umask(0111);
    bool listens =
        bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0;
    umask(mask);
    if (listens)
        return take_fd(&fd);
    error_set(error, REASON_USAGE, 0,
              "cannot listen on %s: %m; give a --socket in a folder that this user can write",
              path);
    return -1;
}

void listener_close(int *listener, const char *path)
{
    if (*listener >= 0)
        unlink(path);
    close_fd(listener);
}
