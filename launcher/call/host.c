#include "call/host.h"

#include <fcntl.h>

Residents residents_open(void)
{
    int ends[2] = {-1, -1};
    if (pipe2(ends, O_CLOEXEC) < 0)
        return (Residents){0};
    return (Residents){getpid(), ends[0], ends[1], digest_random()};
}

void residents_close(Residents *residents)
{
    if (residents->owner) {
        close_fd(&residents->held);
        close_fd(&residents->lifeline);
    }
}
