#include "sandbox/broker/connect.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>

#include "base/process.h"
#include "sandbox/broker/open.h"
#include "sandbox/setup/landlock.h"
#include "sandbox/setup/privileges.h"

typedef struct {
    int fd;
    Destination destination;
} Connection;

void destination_close(Destination *destination)
{
    close_fd(&destination->file);
}

static long make_connection(const Notification *notification, void *data)
{
    (void)notification;
    const Connection *connection = data;
    return answer_from(
        connect(connection->fd, &connection->destination.any, connection->destination.size));
}

static void release_connection(void *data)
{
    Connection *connection = data;
    close_fd(&connection->fd);
    destination_close(&connection->destination);
    free(connection);
}

/* An job even for a socket that does not block: another thread could change that. */
long broker_connect(Jobs *jobs, const Notification *notification, Socket *socket,
                    Destination *destination)
{
    Connection *connection = allocate(sizeof *connection);
    *connection = (Connection){take_fd(&socket->fd), *destination};
    take_fd(&destination->file);
    return job_start(jobs, notification, (Task){make_connection, release_connection, connection});
}

static bool enter_root(const Sandbox *sandbox, const Notification *notification)
{
    if (sandbox->plan->layout == LAYOUT_SHARED)
        return true;
    SCOPED_FD int users =
        sandbox->has_user_namespace
            ? open(proc_path(notification->thread, "ns/user").text, O_RDONLY | O_CLOEXEC)
            : -1;
    bool may_chroot = sandbox->has_user_namespace ? setns(users, CLONE_NEWUSER) == 0
                                                  : privileges_raise(sandbox->plan, true);
    return may_chroot && fchdir(sandbox->root) == 0 && chroot(".") == 0 &&
           privileges_raise(sandbox->plan, false);
}

/* In a child, since neither the root nor Landlock's limits can be given back. */
long broker_bind_path(const Sandbox *sandbox, const Notification *notification,
                      const Socket *socket, const Destination *name, int start, int folder)
{
    broker_take_umask(notification);
    pid_t child = fork();
    if (child == 0) {
        bool is_bound = enter_root(sandbox, notification) && fchdir(start) == 0 &&
                        landlock_confine_to_socket(sandbox->landlock_abi, folder) &&
                        bind(socket->fd, &name->any, name->size) == 0;
        _exit(is_bound ? 0 : errno);
    }
    int status;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return -errno;
    return WIFEXITED(status) ? -WEXITSTATUS(status) : -EINTR;
}
