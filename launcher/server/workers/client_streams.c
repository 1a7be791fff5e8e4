#include "server/workers/client_streams.h"

#include <poll.h>

#include "base/passing.h"
#include "sandbox/client/streams.h"
#include "sandbox/monitor/checks.h"

enum {
    TIMEOUT_MS = 10000
};

bool client_streams_receive(int link, Error *error)
{
    int streams[3] = {-1, -1, -1};
    char byte;
    bool are_fine = poll(&(struct pollfd){link, POLLIN}, 1, TIMEOUT_MS) > 0 &&
                    receive_with_fds(link, &byte, sizeof byte, streams, COUNT(streams));
    for (int number = 0; number <= STDERR_FILENO; number++)
        are_fine =
            are_fine && is_plain_stream(streams[number]) && dup2(streams[number], number) >= 0;
    streams_close(streams);
    return are_fine || fail(error, REASON_USAGE,
                            "the caller's three standard streams did not come within 10 s, or one "
                            "is no stream; use a pipe, socket, terminal or ordinary file for each");
}
