#include "sandbox/supervisor/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "sandbox/setup/privileges.h"
#include "sandbox/supervisor/ebpf_ring.h"
#include "sandbox/supervisor/leftovers.h"
#include "sandbox/supervisor/owners.h"
#include "sandbox/supervisor/signals.h"
#include "sandbox/supervisor/tracer.h"

enum {
    TENDING_INTERVAL_MS = 10,
    MINOR_BITS = 20, /* as the kernel numbers devices inside */
};

static Handler *const HANDLERS[ACTION_COUNT] = {
    [ACTION_REFUSE] = handle_unlisted,
    [ACTION_OPEN] = handle_open,
    [ACTION_OPEN_HOW] = handle_open_how,
    [ACTION_EXEC] = handle_exec,
    [ACTION_MKDIR] = handle_make,
    [ACTION_MKNOD] = handle_make,
    [ACTION_SYMLINK] = handle_make,
    [ACTION_LINK] = handle_link,
    [ACTION_RENAME] = handle_rename,
    [ACTION_REMOVE] = handle_remove,
    [ACTION_TRUNCATE] = handle_change,
    [ACTION_CHMOD] = handle_change,
    [ACTION_CHOWN] = handle_change,
    [ACTION_UTIME] = handle_change,
    [ACTION_UTIMES] = handle_change,
    [ACTION_UTIMENS] = handle_change,
    [ACTION_SET_ATTRIBUTE] = handle_change,
    [ACTION_SET_ATTRIBUTE_AT] = handle_change,
    [ACTION_REMOVE_ATTRIBUTE] = handle_change,
    [ACTION_GET_ATTRIBUTE] = handle_get_attribute,
    [ACTION_SOCKET] = handle_socket,
    [ACTION_SOCKET_PAIR] = handle_socket_pair,
    [ACTION_SOCKET_OPTION] = handle_socket_option,
    [ACTION_CONNECT] = handle_connect,
    [ACTION_BIND] = handle_bind,
    [ACTION_LISTEN] = handle_listen,
    [ACTION_SENDTO] = handle_send,
    [ACTION_SENDMSG] = handle_send,
    [ACTION_SENDMMSG] = handle_send,
    [ACTION_KILL] = handle_kill,
    [ACTION_SIGNAL] = handle_signal,
    [ACTION_SIGNAL_PIDFD] = handle_signal_pidfd,
    [ACTION_ADJUST] = handle_adjust,
    [ACTION_PRIORITY] = handle_adjust,
    [ACTION_IOCTL] = handle_ioctl,
    [ACTION_FCNTL] = handle_fcntl,
    [ACTION_IPC] = handle_ipc,
    [ACTION_SECCOMP] = handle_seccomp,
    [ACTION_STAT] = handle_look,
    [ACTION_STATX] = handle_look,
    [ACTION_ACCESS] = handle_look,
    [ACTION_READLINK] = handle_look,
    [ACTION_CHDIR] = handle_look,
    [ACTION_STATFS] = handle_look,
    [ACTION_LIST_ATTRIBUTES] = handle_look,
    [ACTION_GROUPS] = handle_groups,
};

typedef struct {
    Supervisor supervisor;
    Relay relay;
    Ring ring;
    Tracer tracer;
    Leftovers leftovers;
    int listener; /* -1 once there is nothing more to answer */
    uint64_t next_tending_us;
    bool is_terminating; /* the tool has its grace, and is still served */
    bool is_ending;
    bool has_failed;
    Error *error;
} EventLoop;

/* But for a stat, the first notification is of Reach's own execve, or of what waits in its place on
 * the hooks. */
static long let_tool_start(EventLoop *loop)
{
    Supervisor *supervisor = &loop->supervisor;
    const Plan *plan = supervisor->sandbox->plan;
    supervisor->has_started = true;
    supervisor->supervision->has_executed = plan_pin_holds(plan);
    Slot *slot = supervisor->sandbox->ebpf->slot;
    if (slot) {
        slot->private_device = (__u32)(major(supervisor->private_device) << MINOR_BITS |
                                       minor(supervisor->private_device));
        slot->has_started = supervisor->supervision->has_executed;
    }
    if (supervisor->supervision->has_executed)
        return ANSWER_CONTINUE;
    error_set(loop->error, REASON_COMMAND_MISMATCH, plan->declared.sha256_line,
              "%s changed after its `sha256` was checked; call again once it is written",
              plan->program);
    loop->has_failed = supervisor->must_end = true;
    return -EACCES;
}

static long decide(EventLoop *loop, PendingSyscall *pending)
{
    const Syscall *call = pending->notification.call;
    Action action = call ? call->action : ACTION_REFUSE;
    loop->leftovers.changes += action >= ACTION_MKDIR && action <= ACTION_REMOVE_ATTRIBUTE;
    if (action == ACTION_HANDLER) {
        tracer_see_handler(&loop->tracer, &pending->notification);
        return ANSWER_CONTINUE;
    }
    if ((action == ACTION_STAT || action == ACTION_STATX) &&
        pending->supervisor->sandbox->shows_groups)
        return handle_owner(pending);
    if (pending->notification.is_native &&
        syscall_runs_by_rule(pending->notification.number, pending->notification.arguments))
        return ANSWER_CONTINUE;
    bool is_listed =
        call && (!call->needs_naming || plan_names_syscall(pending->plan, call->number));
    return HANDLERS[is_listed ? action : ACTION_REFUSE](pending);
}

static void answer_notification(EventLoop *loop)
{
    Supervisor *supervisor = &loop->supervisor;
    PendingSyscall pending = {supervisor, supervisor->sandbox->plan};
    if (!notification_receive(loop->listener, &pending.notification))
        return;
    bool is_first = !supervisor->has_started && !syscall_shows_groups(pending.notification.number);
    long answer = is_first ? let_tool_start(loop) : decide(loop, &pending);
    tracer_see_answer(&loop->tracer, &pending.notification, answer);
    /* Left unanswered, the tool gets no further before it is killed. */
    if (!supervisor->must_end && !notification_answer(&pending.notification, answer)) {
        error_set(loop->error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "syscalls: cannot answer the tool: %m; let the launcher use seccomp's ioctls");
        loop->has_failed = supervisor->must_end = true;
        supervisor->supervision->has_executed &= !is_first;
    }
    arena_free(&pending.arena);
}

/* Returns whether the call goes on. */
static bool hear_keeper(EventLoop *loop)
{
    Supervision *supervision = loop->supervisor.supervision;
    Message message;
    if (!channel_receive(loop->supervisor.sandbox->channel, &message, NULL))
        return false;
    if (message.kind == MESSAGE_STOPPED && !ring_holds_by(&loop->ring, message.signal))
        relay_tool_stopped(&loop->relay, message.signal);
    if (message.kind == MESSAGE_FAILED) {
        *loop->error = message.error;
        loop->has_failed = true;
        supervision->has_executed = false;
    }
    if (message.kind == MESSAGE_EXITED) {
        leftovers_watch(&loop->leftovers);
        if (WIFSIGNALED(message.ending.wait_status))
            leftovers_hurry(&loop->leftovers);
    }
    if (message.kind == MESSAGE_ENDED) {
        if (message.ending.has_ended_others)
            supervision->left = loop->leftovers.left;
        supervision->ending = message.ending;
        supervision->has_ending = true;
    }
    return !supervision->has_ending;
}

/* A tool that has not started has nothing to tidy. */
static void terminate(EventLoop *loop, Reason limit)
{
    Supervisor *supervisor = &loop->supervisor;
    supervisor->supervision->limit = supervisor->supervision->limit ?: limit;
    if (loop->is_terminating)
        return;
    loop->is_terminating = true;
    if (supervisor->has_started)
        channel_send(supervisor->sandbox->channel, &(Message){MESSAGE_TERMINATE});
    else
        supervisor->must_end = true;
}

static int tend_leftovers(EventLoop *loop)
{
    if (loop->relay.has_passed_ending)
        leftovers_hurry(&loop->leftovers);
    if (!loop->is_terminating && leftovers_are_due(&loop->leftovers))
        terminate(loop, REASON_OK);
    return loop->is_terminating ? -1 : leftovers_wish(&loop->leftovers);
}

static int tend_jobs(EventLoop *loop)
{
    Supervisor *supervisor = &loop->supervisor;
    if (!sockets_tend(&supervisor->sockets, supervisor->jobs.count) && !supervisor->jobs.count)
        return -1;
    uint64_t now = monotonic_us();
    if (now >= loop->next_tending_us) {
        jobs_tend(&supervisor->jobs, tracer_see_blocked, &loop->tracer);
        loop->next_tending_us = monotonic_us() + TENDING_INTERVAL_MS * UINT64_C(1000);
    }
    return TENDING_INTERVAL_MS;
}

/* Returns how long poll may wait. As unsigned, its -1 is the longest. */
static int tend(EventLoop *loop)
{
    unsigned jobs = (unsigned)tend_jobs(loop);
    unsigned tracees = (unsigned)tracer_tend(&loop->tracer);
    unsigned leftovers = (unsigned)tend_leftovers(loop);
    unsigned stop = (unsigned)relay_tend(&loop->relay, loop->tracer.tracees.count);
    int wait_ms = (int)MIN(MIN(jobs, tracees), MIN(leftovers, stop));
    Supervision *supervision = loop->supervisor.supervision;
    if (!loop->supervisor.must_end && !supervision->pass_output(supervision->recorder, &wait_ms))
        terminate(loop, REASON_OUTPUT_TOO_LARGE);
    return wait_ms;
}

static void end_if_due(EventLoop *loop)
{
    if (!loop->supervisor.must_end || loop->is_ending)
        return;
    channel_send(loop->supervisor.sandbox->channel, &(Message){MESSAGE_KILL});
    loop->listener = -1;
    loop->is_ending = true;
}

static void take_output(EventLoop *loop, Capture *capture)
{
    uint64_t most = loop->supervisor.supervision->most_output;
    capture_advance(capture);
    if (most && capture->total - capture->taken > most && !loop->supervisor.must_end)
        terminate(loop, REASON_OUTPUT_TOO_LARGE);
}

static void hear_caller(EventLoop *loop, Link *link)
{
    if (link_is_closed(link))
        terminate(loop, REASON_CANCELLED);
    else
        relay_from_link(&loop->relay, link);
}

/* poll and not epoll, which would lose the wake-up on the same CPU. */
static void serve(EventLoop *loop)
{
    Capture *captures = loop->supervisor.supervision->captures;
    Link *link = loop->supervisor.sandbox->link;
    loop->listener = loop->supervisor.sandbox->listener;
    notification_prepare(loop->listener);
    for (bool goes_on = true; goes_on;) {
        int wait_ms = tend(loop);
        end_if_due(loop);
        struct pollfd events[] = {{loop->listener, POLLIN},
                                  {loop->relay.fd, POLLIN},
                                  capture_wish(&captures[0]),
                                  capture_wish(&captures[1]),
                                  {loop->supervisor.sandbox->channel, POLLIN},
                                  {ring_fd(&loop->ring), POLLIN},
                                  link_wish(loop->is_ending || loop->is_terminating ? NULL : link),
                                  {loop->tracer.stops, POLLIN}};
        if (poll(events, COUNT(events), wait_ms) < 0 && errno != EINTR)
            return;
        if (events[5].revents)
            ring_read(&loop->ring);
        if (events[7].revents)
            tracer_resume(&loop->tracer);
        if (events[6].revents)
            hear_caller(loop, link);
        if ((events[0].revents & POLLIN) && !loop->supervisor.must_end)
            answer_notification(loop);
        else if (events[0].revents & POLLHUP)
            loop->listener = -1;
        for (size_t i = 0; i < 2; i++)
            if (events[2 + i].revents)
                take_output(loop, &captures[i]);
        if (events[1].revents)
            relay_forward(&loop->relay);
        if (events[4].revents)
            goes_on = hear_keeper(loop);
    }
}

static void note_streams(Supervisor *supervisor)
{
    for (int number = 0; number <= STDERR_FILENO; number++) {
        Stream *stream = &supervisor->streams[number];
        int fd = supervisor->sandbox->streams[number] < 0 ? number
                                                          : supervisor->sandbox->streams[number];
        int flags = fcntl(fd, F_GETFL);
        if (fstat(fd, &stream->status) < 0 || (flags & O_PATH))
            continue;
        stream->rights = ((flags & O_ACCMODE) == O_WRONLY ? 0U : RIGHT_READ) |
                         ((flags & O_ACCMODE) == O_RDONLY ? 0U : RIGHT_WRITE);
        if (S_ISSOCK(stream->status.st_mode))
            sockets_note_inherited(&supervisor->sockets, fd);
    }
}

/* A pipe's other end must see it close when the tool closes it. */
static void let_go_of_streams(const Sandbox *sandbox)
{
    SCOPED_FD int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int number = 0; number < STDERR_FILENO && nothing >= 0; number++)
        if (sandbox->streams[number] < 0)
            dup2(nothing, number);
}

static dev_t device_at(int root, const char *path)
{
    struct stat status;
    return fstatat(root, path + 1, &status, 0) == 0 ? status.st_dev : 0;
}

static bool prepare(Supervisor *supervisor, Error *error)
{
    const Sandbox *sandbox = supervisor->sandbox;
    supervisor->overrides_modes = privileges_include(CAP_DAC_OVERRIDE);
    supervisor->proc_device = device_at(sandbox->root, "/proc");
    supervisor->private_device = device_at(sandbox->root, sandbox->plan->private_root);
    supervisor->own_fds = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    supervisor->sockets.keeper = sandbox->keeper;
    note_streams(supervisor);
    let_go_of_streams(sandbox);
    return (supervisor->private_device && supervisor->proc_device && supervisor->own_fds >= 0) ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "files: cannot find the call's /proc or its scratch folder; try again");
}

static void clear_up(Supervisor *supervisor)
{
    jobs_end(&supervisor->jobs);
    databases_end(supervisor);
    sockets_end(&supervisor->sockets);
    close_fd(&supervisor->own_fds);
    while (supervisor->own_socket_file_count)
        close_fd(&supervisor->own_socket_files[--supervisor->own_socket_file_count]);
}

bool supervise(Sandbox *sandbox, Supervision *supervision, Error *error)
{
    EventLoop loop = {{supervision, sandbox}, .tracer = {sandbox, -1}, .error = error};
    loop.leftovers = (Leftovers){sandbox->keeper, &loop.supervisor.streams[STDIN_FILENO].status};
    if (!relay_open(&loop.relay, sandbox->channel))
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "cannot listen for signals: %m; raise the limit on descriptors");
    bool is_prepared = prepare(&loop.supervisor, error);

    /* The broker holds descriptors for all of the tool's processes. */
    struct rlimit files;
    bool has_more_files =
        getrlimit(RLIMIT_NOFILE, &files) == 0 &&
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) == 0;
    SavedPrivileges saved = {0};
    mode_t mask = umask(0);
    loop.has_failed = !ring_open(&loop.ring, &loop.supervisor, error) || !is_prepared ||
                      !privileges_assume(sandbox->plan, &saved, error) ||
                      !sandbox_await(sandbox, error);
    if (!loop.has_failed)
        serve(&loop);
    tracer_close(&loop.tracer);
    ring_close(&loop.ring);
    clear_up(&loop.supervisor);
    privileges_resume(sandbox->plan, &saved);
    umask(mask);
    if (has_more_files)
        setrlimit(RLIMIT_NOFILE, &files);
    relay_close(&loop.relay);
    supervision->may_have_interrupted = loop.tracer.may_have_failed;
    supervision->was_asked_to_end = loop.relay.has_passed_ending;

    if (loop.has_failed || supervision->has_ending)
        return !loop.has_failed;
    return fail(error, REASON_OUTCOME_UNKNOWN,
                "the tool's keeper has failed or was killed from outside, and the tool with it; "
                "check what it had "
                "done before you call it again");
}
