#include "sandbox/setup/channel.h"

#include <sys/socket.h>

#include "base/file.h"
#include "base/passing.h"

static bool hang_up(int channel)
{
    shutdown(channel, SHUT_WR);
    return false;
}

bool channel_send(int channel, const Message *message)
{
    return write_all(channel, message, sizeof *message) || hang_up(channel);
}

bool channel_send_fd(int channel, const Message *message, int fd)
{
    return fd < 0 ? channel_send(channel, message)
                  : send_with_fds(channel, message, sizeof *message, &fd, 1) || hang_up(channel);
}

bool channel_receive(int channel, Message *message, int *fd)
{
    return receive_with_fds(channel, message, sizeof *message, fd, fd ? 1 : 0);
}
