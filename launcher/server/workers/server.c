#include "server/workers/server.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "audit/journal/journal.h"
#include "base/path.h"
#include "base/pause.h"
#include "call/users.h"
#include "sandbox/host/privileges.h"

/* A limit of 1 byte also stops a dump into a pipe, which 0 does not. A process that is not dumpable
 * could not map the IDs of a user namespace. */
static bool disable_core_dumps(Error *error)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_CORE, &limit);
    limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, 1);
    return (setrlimit(RLIMIT_CORE, &limit) == 0 &&
            (write_kernel_file(AT_FDCWD, "/proc/self/coredump_filter", "0") || errno == ENOENT)) ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "cannot keep secrets out of core dumps: %m; let the server write /proc/self");
}

static void end_spare(Server *server)
{
    close_fd(&server->spare_socket);
}

bool server_open(Server *server, Manifest *manifest, Host host, Error *error)
{
    *server = (Server){.host = host,
                       .manifest = *manifest,
                       .monitor = NO_MONITOR,
                       .wait_pipe = {-1, -1},
                       .spare_socket = -1};
    *manifest = (Manifest){0};
    server->host.manifest_path = arena_copy(&server->arena, server->manifest.file);
    server_end_waits(server);
    server->host.monitor = &server->monitor;
    server->residents = residents_open();
    server->host.residents = &server->residents;
    return disable_core_dumps(error) &&
           state_folder_locate(&server->arena, NULL, &server->host.state_folder, error);
}

bool server_start(Server *server, Error *error)
{
    const char *folder = server->host.state_folder;
    SCOPED(journal_close) Journal journal = {0};
    if (!monitor_is_apart(&server->monitor))
        monitor_open_trusting(&server->monitor, server->host.cgroup, true);
    if (server->monitor.failure.reason) {
        *error = server->monitor.failure;
        return false;
    }
    return act_as_state_owner(folder, error) &&
           journal_open(&journal, &server->arena, folder, error) &&
           (!privileges_held() || privileges_narrow(PLANNING_CAPABILITIES, error));
}

bool server_share_manifest(Server *server, const Manifest *manifest, Error *error)
{
    if (monitor_trusts(&server->monitor.own))
        return true;
    SCOPED_FD int text = sealed_file(manifest->text.data, manifest->text.size);
    SCOPED(message_free) Message message = {MESSAGE_RELOAD};
    for_each(tool, manifest->tools)
        for_each(secret, tool->run.secrets)
            message.number |= secret->file.text != NULL;
    message_add_fd(&message, text);
    return monitor_ask(&server->monitor, &message, error);
}

bool server_reload(Server *server, Buffer *problems, Error *error)
{
    const char *path = server->host.manifest_path;
    SCOPED(manifest_free) Manifest other = {0};
    if (manifest_load(&other, path, error) && server_share_manifest(server, &other, error)) {
        Manifest old = server->manifest;
        server->manifest = other;
        other = old;
        end_spare(server);
        return true;
    }
    Strings lines = problem_lines(&other.arena, &other.problems, path);
    for (size_t i = 1; problems && i < lines.count; i++)
        buffer_add_line(problems, "reach: %s", lines.items[i]);
    return false;
}

/* Without a pipe, a wait only lasts its own time. */
void server_end_waits(Server *server)
{
    end_spare(server);
    close_fd(&server->wait_pipe[0]);
    close_fd(&server->wait_pipe[1]);
    if (pipe2(server->wait_pipe, O_CLOEXEC) < 0)
        server_log_line("cannot make a pipe: %m; raise the limit on descriptors");
}

pid_t server_reap(Server *server, int *status)
{
    pid_t pid = waitpid(-1, status, WNOHANG);
    if (pid > 0 && pid == server->spare)
        end_spare(server);
    server->has_lost_monitor |= pid > 0 && pid == server->monitor.process;
    return pid;
}

/* Each worker puts its call on record before it ends. */
void server_close(Server *server)
{
    end_spare(server);
    residents_close(&server->residents);
    close_fd(&server->monitor.socket);
    while (wait(NULL) > 0)
        continue;
    close_fd(&server->wait_pipe[0]);
    close_fd(&server->wait_pipe[1]);
    monitor_close(&server->monitor);
    manifest_free(&server->manifest);
    arena_free(&server->arena);
}

int server_catch_signals(Error *error)
{
    sigset_t caught = pause_ending_signals();
    sigaddset(&caught, SIGHUP);
    sigaddset(&caught, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_BLOCK, &caught, NULL);
    int fd = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        error_set(error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "cannot watch for signals: %m; raise the limit on descriptors");
    return fd;
}

int server_next_signal(int signals)
{
    struct signalfd_siginfo arrived;
    return read(signals, &arrived, sizeof arrived) == sizeof arrived ? (int)arrived.ssi_signo : 0;
}

void server_log(const Buffer *lines)
{
    for (size_t done = 0;
         done < lines->size && poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, 0) > 0;
         done += PIPE_BUF)
        write_all(STDERR_FILENO, lines->data + done, MIN(lines->size - done, PIPE_BUF));
}

void server_log_line(const char *format, ...)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(buffer_free) Buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_add_line(&line, "reach: %s", arena_vformat(&arena, format, arguments));
    va_end(arguments);
    server_log(&line);
}
