#include "sandbox/client/streams.h"

#include <fcntl.h>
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

/* The sandbox supplies the arguments itself, from the plan. */
static bool open_input(const Plan *plan, int *stream)
{
    if (plan->stdin_mode == STDIN_INHERIT && (!plan->declared.has_view || make_input_one_way()))
        return true;
    *stream = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return *stream >= 0;
}

/* The mode lets a tool of another user open the pipe again, as /dev/stdout. It has no other name.
 */
static bool open_output(const Plan *plan, Capture *capture, int *stream)
{
    *stream = capture_open(capture);
    return *stream >= 0 && (plan->account.uid == geteuid() || fchmod(*stream, DEFFILEMODE) == 0);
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

void streams_let_go(const int streams[3])
{
    SCOPED_FD int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int number = 0; number < STDERR_FILENO && nothing >= 0; number++)
        if (streams[number] < 0)
            dup2(nothing, number);
}
