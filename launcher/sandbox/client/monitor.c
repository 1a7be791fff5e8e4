#include "sandbox/client/monitor.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "base/path.h"
#include "sandbox/host/privileges.h"
#include "sandbox/monitor/monitor.h"

#define OWN_PROGRAM "/proc/self/exe"

/* Its signals stay blocked, so that one for the caller's whole group leaves it be. posix_spawn
 * would have it ignore two signals of the C library's, and so each tool. */
static bool spawn(MonitorLink *link, const char *path, int socket)
{
    SCOPED_FD int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    char *const argv[] = {"reach-monitor", NULL};
    sigset_t all;
    sigset_t before;
    volatile int cause = 0;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    pid_t child = vfork();
    if (child == 0) {
        if (dup2(nothing, STDIN_FILENO) >= 0 && dup2(nothing, STDOUT_FILENO) >= 0 &&
            dup2(socket, MONITOR_FD) >= 0 && fcntl(MONITOR_FD, F_SETFD, 0) == 0)
            execve(path, argv, environ);
        cause = errno;
        _exit(EXIT_REACH_FAILED);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    cause = child < 0 ? errno : cause;
    sigprocmask(SIG_SETMASK, &before, NULL);
    link->process = child;
    errno = cause;
    return !cause;
}

/* The planner is this very program, whatever is installed later. */
static void start_process(MonitorLink *link)
{
    Arena *arena = &link->own.arena;
    char own[PATH_MAX] = "";
    bool is_found = readlink(OWN_PROGRAM, own, sizeof own - 1) > 0;
    const char *path = path_join(arena, path_parent(arena, own), "reach-monitor");
    Message configuration = link->own.configuration;
    SCOPED_FD int planner = monitor_trusts(&link->own) ? -1 : open(OWN_PROGRAM, O_PATH | O_CLOEXEC);
    SCOPED_FD int theirs = passing_pair(&link->socket);
    message_add_fd(&configuration, planner);
    if (!is_found || theirs < 0 || !message_send(link->socket, &configuration) ||
        !spawn(link, path, theirs))
        error_set(&link->failure, REASON_PROTECTION_UNAVAILABLE, 0,
                  "cannot start %s: %m; with privilege Reach needs that program beside its others, "
                  "and room for one more process and its descriptors",
                  path);
}

void monitor_open(MonitorLink *link, MonitorSettings settings, Strings texts)
{
    *link = (MonitorLink){{.launcher = getpid()}, .socket = -1};
    Message *configuration = &link->own.configuration;
    snprintf(settings.build, sizeof settings.build, "%s", PROTOCOL_BUILD);
    *configuration = (Message){MESSAGE_CONFIGURE, .settings = settings};
    for_each(text, texts)
        list_add(&configuration->arena, &configuration->texts, *text);
    if (!monitor_configure(&link->own, &link->failure))
        return;
    if (privileges_held())
        start_process(link);
    else
        monitor_make_room(&link->own);
}

void monitor_open_trusting(MonitorLink *link, const char *cgroup, bool is_for_server)
{
    monitor_open(link, (MonitorSettings){.is_for_server = is_for_server}, TEXTS(cgroup));
}

void monitor_close(MonitorLink *link)
{
    close_fd(&link->socket);
    if (link->process > 0)
        TEMP_FAILURE_RETRY(waitpid(link->process, NULL, 0));
    monitor_end(&link->own);
    *link = NO_MONITOR;
}

bool monitor_is_lost(Error *error)
{
    return fail(error, REASON_PROTECTION_UNAVAILABLE,
                "the monitor or the sandbox has gone before the tool could start; try again, with "
                "higher limits on processes, memory and descriptors, or restart the server");
}

int monitor_send(MonitorLink *link, Message request, pid_t *child, Error *error)
{
    if (link->failure.reason) {
        *error = link->failure;
        return -1;
    }
    SCOPED_FD int own = -1;
    SCOPED_FD int theirs = passing_pair(&own);
    if (theirs < 0) {
        error_set(error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "cannot make a socket pair: %m; raise the limit on descriptors");
        return -1;
    }
    message_add_fd(&request, monitor_is_apart(link) ? theirs : take_fd(&theirs));
    if (monitor_is_apart(link))
        return message_offer(link->socket, &request) || monitor_is_lost(error) ? take_fd(&own) : -1;
    *child = monitor_answer(&link->own, &request);
    return take_fd(&own);
}

bool monitor_ask(MonitorLink *link, Message *message, Error *error)
{
    SCOPED_FD int socket = monitor_send(link, *message, &(pid_t){0}, error);
    *message = (Message){MESSAGE_FAILED};
    if (socket < 0)
        return false;
    if (!message_receive(socket, message))
        return monitor_is_lost(error);
    if (message->kind == MESSAGE_FAILED)
        *error = message->error;
    return message->kind != MESSAGE_FAILED;
}
