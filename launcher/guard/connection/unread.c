#include "guard/connection/unread.h"

#include <sys/socket.h>

#include "base/units.h"

enum {
    STALLED_US = 5000000
};

static bool takes_more(const Channel *to)
{
    return !to->is_broken && channel_keeps_up(to);
}

/* Returns whether more may go this way. */
static bool pass_on(Channel *from, Channel *to)
{
    channel_pass(from, to, channel_size(from));
    channel_write(to);
    if (!to->is_broken && (!from->has_ended || channel_backlog(to)))
        return true;
    to->is_cut |= from->is_cut;
    if (!to->is_cut && shutdown(to->fd, SHUT_WR) == 0)
        channel_resets(to, false);
    return false;
}

void connection_pass_unread(Connection *connection)
{
    Guard *guard = connection->guard;
    Channel *tool = &connection->tool;
    Channel *server = &connection->server;
    bool sends = true;
    bool receives = true;
    channel_resets(server, true);
    channel_resets(tool, true);
    guard->uploads++;
    do {
        if (sends && (channel_size(tool) || channel_backlog(server)))
            guard->uploaded_us = monotonic_us();
        if (sends && !(sends = pass_on(tool, server)))
            guard->uploads--;
        receives = receives && pass_on(server, tool);
    } while (!(tool->is_cut && server->is_cut) &&
             connection_poll(connection, takes_more(server), takes_more(tool), -1));
    guard->uploads -= sends;
}

bool guard_is_uploading(Guard *guard)
{
    return guard->uploads && monotonic_us() < guard->uploaded_us + STALLED_US;
}
