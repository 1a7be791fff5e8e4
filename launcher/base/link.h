/* The connection of a caller that is another process. While its call runs, each byte on it is a
 * signal for the tool, and closing it cancels the call. */
#pragma once

#include <poll.h>
#include <stdbool.h>

enum {
    LINK_TO_GROUP = 128 /* added to a signal that is for the tool's whole process group */
};

typedef struct {
    int fd;
    int wait_pipe; /* hangs up once the server wants no more waiting; or -1 */
    bool is_mute;  /* it has shut down its sending side, and still listens */
} Link;

/* In each of these, `link` may be NULL. None waits. */
struct pollfd link_pollfd(const Link *link);
/* 0 where none has come. */
int link_take_signal(Link *link);
bool link_is_closed(const Link *link);
/* Whether the caller or the server has had enough of waiting. Drops any other signal. */
bool link_ends_waiting(Link *link);

/* SIGHUP, SIGINT, SIGQUIT or SIGTERM. */
bool signal_is_ending(int signal);
