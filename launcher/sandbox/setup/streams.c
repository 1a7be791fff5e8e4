#include "sandbox/setup/streams.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/path.h"

bool streams_fill_gaps(void)
{
    for (int number = 0; number <= STDERR_FILENO; number++)
        if (fcntl(number, F_GETFD) < 0 && open("/dev/null", O_RDWR) != number) {
            fputs("reach: a standard stream is closed or unusable; open it\n", stderr);
            return false;
        }
    return true;
}

/* A tool under a view must not print through its input, as a terminal or a socket would let it. */
static bool make_input_one_way(void)
{
    if (isatty(STDIN_FILENO) || are_one_file(STDIN_FILENO, STDOUT_FILENO) ||
        are_one_file(STDIN_FILENO, STDERR_FILENO))
        return false;
    return shutdown(STDIN_FILENO, SHUT_WR) == 0 || errno == ENOTSOCK;
}

/* A file and not a pipe, so that a tool which never reads it holds nothing up. */
static bool open_input(const Plan *plan, int *stream)
{
    if (plan->stdin_mode == STDIN_INHERIT && (!plan->declared.has_view || make_input_one_way()))
        return true;
    *stream = plan->stdin_mode == STDIN_ARGS ? sealed_file(plan->input.data, plan->input.size)
                                             : open("/dev/null", O_RDONLY | O_CLOEXEC);
    return *stream >= 0;
}

/* The pipe is the tool's, so that it can open it again as /dev/stdout. */
static bool open_output(const Plan *plan, Capture *capture, int *stream)
{
    *stream = capture_open(capture);
    return *stream >= 0 &&
           (!plan->account.name || fchown(*stream, plan->account.uid, plan->account.gid) == 0 ||
            errno == EPERM);
}

/* What goes on to one file shares one pipe, and so keeps its order. */
static bool open_errors(const Plan *plan, Capture *captures, int streams[3])
{
    if (!are_one_file(captures[0].onward, captures[1].onward))
        return open_output(plan, &captures[1], &streams[STDERR_FILENO]);
    streams[STDERR_FILENO] = fcntl(streams[STDOUT_FILENO], F_DUPFD_CLOEXEC, 0);
    return streams[STDERR_FILENO] >= 0;
}

bool streams_open(const Plan *plan, Capture *captures, int streams[3], Error *error)
{
    return (open_input(plan, &streams[STDIN_FILENO]) &&
            (!captures || (open_output(plan, &captures[0], &streams[STDOUT_FILENO]) &&
                           open_errors(plan, captures, streams)))) ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "cannot make the tool's standard streams: %m; raise the limit on descriptors");
}

void streams_close(int streams[3])
{
    for (int number = 0; number <= STDERR_FILENO; number++)
        close_fd(&streams[number]);
}

/* What the keeper cannot open, other than for a lack of resources, the tool cannot either. */
bool streams_leave_terminal(const Plan *plan, Error *error)
{
    if (!plan->declared.has_view)
        return true;
    SCOPED_FD int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return (terminal < 0 ? errno != EMFILE && errno != ENFILE && errno != ENOMEM
                         : ioctl(terminal, TIOCNOTTY) == 0) ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "cannot part the tool from the terminal: %m; start the launcher with setsid");
}
