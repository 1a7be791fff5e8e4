#include "base/passing.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(MOST_PASSED_FDS * sizeof(int))];
} Control;

int passing_pair(int *own)
{
    int ends[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
    *own = ends[0];
    return ends[1];
}

bool send_with_fds(int socket, const void *data, size_t size, const int *fds, size_t count)
{
    Control control = {.bytes = {0}};
    control.header = (struct cmsghdr){CMSG_LEN(count * sizeof *fds), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), fds, count * sizeof *fds);
    struct iovec body = {(void *)data, size};
    struct msghdr header = {.msg_iov = &body,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = control.header.cmsg_len};
    return sendmsg(socket, &header, MSG_NOSIGNAL) == (ssize_t)size;
}

/* The kernel closes those for which there is no room. */
ssize_t receive_up_to(int socket, void *data, size_t size, int *fds, size_t count)
{
    Control control = {.bytes = {0}};
    struct iovec body = {data, size};
    struct msghdr header = {.msg_iov = &body,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = CMSG_LEN(count * sizeof *fds)};
    /* A peer that closed with messages unread causes one ECONNRESET, ahead of what it had sent. */
    ssize_t got;
    do
        got = recvmsg(socket, &header, MSG_CMSG_CLOEXEC);
    while (got < 0 && (errno == EINTR || errno == ECONNRESET));
    size_t came = control.header.cmsg_type == SCM_RIGHTS
                      ? (control.header.cmsg_len - CMSG_LEN(0)) / sizeof *fds
                      : 0;
    for (size_t i = 0; i < count; i++) {
        fds[i] = -1;
        if (i < came)
            memcpy(&fds[i], CMSG_DATA(&control.header) + i * sizeof *fds, sizeof *fds);
    }
    return header.msg_flags & MSG_TRUNC ? -1 : got;
}

bool receive_with_fds(int socket, void *data, size_t size, int *fds, size_t count)
{
    return receive_up_to(socket, data, size, fds, count) == (ssize_t)size;
}
