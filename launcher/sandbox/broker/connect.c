#include "sandbox/broker/connect.h"

#include "sandbox/broker/open.h"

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

/* A job even for a socket that does not block: another thread could change that. */
long broker_connect(Jobs *jobs, const Notification *notification, Socket *socket,
                    Destination *destination)
{
    Connection *connection = allocate(sizeof *connection);
    *connection = (Connection){take_fd(&socket->fd), *destination};
    take_fd(&destination->file);
    return job_start(jobs, notification, (Task){make_connection, release_connection, connection});
}

/* The keeper does it, since that has the tool's view of the mounts. */
long broker_bind_path(const Sandbox *sandbox, const Notification *notification,
                      const Socket *socket, const Destination *name, int start, int folder)
{
    char path[sizeof name->local.sun_path + 1] = "";
    memcpy(path, name->local.sun_path, name->size - offsetof(struct sockaddr_un, sun_path));
    SCOPED(message_free)
    Message message = {MESSAGE_BIND, (int)broker_umask(notification), .texts = TEXTS(path),
                       .fds = {socket->fd, start, folder}, .fd_count = BIND_REPLY};
    return message_ask(sandbox->channel, &message) ? -message.number : -ENOBUFS;
}
