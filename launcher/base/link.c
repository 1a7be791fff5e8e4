#include "base/link.h"

#include <signal.h>
#include <sys/socket.h>

struct pollfd link_pollfd(const Link *link)
{
    return (struct pollfd){link ? link->fd : -1, link && !link->is_mute ? POLLIN : 0};
}

int link_take_signal(Link *link)
{
    unsigned char byte = 0;
    if (link && recv(link->fd, &byte, sizeof byte, MSG_DONTWAIT) == 0)
        link->is_mute = true;
    return byte;
}

static bool has_hung_up(int fd)
{
    return poll(&(struct pollfd){fd}, 1, 0) > 0;
}

bool link_is_closed(const Link *link)
{
    return link && has_hung_up(link->fd);
}

bool link_ends_waiting(Link *link)
{
    return link && (signal_is_ending(link_take_signal(link) % LINK_TO_GROUP) ||
                    link_is_closed(link) || has_hung_up(link->wait_pipe));
}

bool signal_is_ending(int signal)
{
    return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
}
