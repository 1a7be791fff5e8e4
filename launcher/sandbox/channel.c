#include "sandbox/channel.h"

#include "base/file.h"
#include "base/passing.h"

bool channel_send(int channel, const Message *message)
{
    return write_all(channel, message, sizeof *message);
}

bool channel_send_fd(int channel, const Message *message, int fd)
{
    return fd < 0 ? channel_send(channel, message)
                  : send_with_fds(channel, message, sizeof *message, &fd, 1);
}

bool channel_receive(int channel, Message *message, int *fd)
{
    return receive_with_fds(channel, message, sizeof *message, fd, fd ? 1 : 0);
}
