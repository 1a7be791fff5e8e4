#include "sandbox/supervisor/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "sandbox/setup/guard.h"
#include "sandbox/setup/start.h"
#include "sandbox/supervisor/diversion.h"
#include "sandbox/supervisor/ebpf_ring.h"
#include "sandbox/supervisor/launcher.h"
#include "sandbox/supervisor/leftovers.h"
#include "sandbox/supervisor/name_server.h"
#include "sandbox/supervisor/owners.h"
#include "sandbox/supervisor/tracer.h"

enum {
    TENDING_INTERVAL_MS = 10,
    OWN_EVENTS = 5,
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
    Ring ring;
    Tracer tracer;
    Leftovers leftovers;
    int listener; /* -1 once there is nothing more to answer */
    uint64_t next_tending_us;
    bool is_ending;
    Error error; /* with a reason once it has failed */
} EventLoop;

/* But for a stat, the first notification is of Reach's own execve, or of what waits in its place on
 * ebpf. */
static long let_tool_start(EventLoop *loop)
{
    Supervisor *supervisor = &loop->supervisor;
    const Plan *plan = supervisor->sandbox->plan;
    supervisor->has_started = true;
    supervisor->summary.has_executed = plan_pin_holds(plan);
    Slot *slot = supervisor->sandbox->ebpf->slot;
    if (slot) {
        slot->private_device = (__u32)(major(supervisor->private_device) << MINOR_BITS |
                                       minor(supervisor->private_device));
        slot->has_started = supervisor->summary.has_executed;
    }
    if (supervisor->summary.has_executed)
        return ANSWER_CONTINUE;
    error_set(&loop->error, REASON_COMMAND_MISMATCH, plan->declared.sha256_line,
              "%s changed after its `sha256` was checked; call again once it is written",
              plan->program);
    supervisor->must_end = true;
    return -EACCES;
}

static long decide(EventLoop *loop, PendingSyscall *pending)
{
    const Syscall *call = pending->notification.call;
    Action action = call ? call->action : ACTION_REFUSE;
    loop->leftovers.changes += action >= ACTION_MKDIR && action <= ACTION_REMOVE_ATTRIBUTE;
    if (pending->notification.is_native && pending->notification.number == SYS_getpeername)
        return handle_peer_name(pending);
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
        error_set(&loop->error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "syscalls: cannot answer the tool: %m; let the launcher use seccomp's ioctls");
        supervisor->must_end = true;
        supervisor->summary.has_executed &= !is_first;
    }
    arena_free(&pending.arena);
}

/* Returns whether the call goes on. */
static bool hear_keeper(EventLoop *loop)
{
    const Sandbox *sandbox = loop->supervisor.sandbox;
    Summary *summary = &loop->supervisor.summary;
    SCOPED(message_free) Message message;
    if (!message_receive(sandbox->channel, &message))
        return false;
    if (message.kind == MESSAGE_STOPPED && !ring_holds_by(&loop->ring, message.number))
        message_send(sandbox->launcher, &message);
    if (message.kind == MESSAGE_FAILED) {
        loop->error = message.error;
        summary->has_executed = false;
    }
    if (message.kind == MESSAGE_EXITED) {
        leftovers_watch(&loop->leftovers);
        if (WIFSIGNALED(message.number))
            leftovers_hurry(&loop->leftovers);
    }
    if (message.kind == MESSAGE_ENDED) {
        summary->ending = message.summary.ending;
        summary->has_ending = true;
        if (summary->ending.has_ended_others)
            summary->left = loop->leftovers.left;
    }
    return !summary->has_ending;
}

static int tend_leftovers(EventLoop *loop)
{
    Supervisor *supervisor = &loop->supervisor;
    if (supervisor->was_asked_to_end)
        leftovers_hurry(&loop->leftovers);
    if (!supervisor->is_terminating && leftovers_are_due(&loop->leftovers))
        supervisor_terminate(supervisor);
    return supervisor->is_terminating ? -1 : leftovers_wish(&loop->leftovers);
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
    return (int)MIN(MIN(jobs, tracees), leftovers);
}

static void end_if_due(EventLoop *loop)
{
    if (!loop->supervisor.must_end || loop->is_ending)
        return;
    message_send(loop->supervisor.sandbox->channel, &(Message){MESSAGE_KILL});
    loop->listener = -1;
    loop->is_ending = true;
}

static void end_turn(EventLoop *loop)
{
    Supervisor *supervisor = &loop->supervisor;
    Summary *summary = &supervisor->summary;
    supervisor->owes_turn = false;
    ring_report_all(&loop->ring);
    message_send(supervisor->sandbox->launcher, &(Message){MESSAGE_TURN, .summary = *summary});
    *summary = (Summary){summary->has_executed, .limit = summary->limit};
}

/* poll and not epoll, which would lose the wake-up on the same CPU. */
static void serve(EventLoop *loop)
{
    Supervisor *supervisor = &loop->supervisor;
    const Sandbox *sandbox = supervisor->sandbox;
    loop->listener = sandbox->listener;
    notification_prepare(loop->listener);
    for (bool goes_on = true; goes_on && !supervisor->has_lost_launcher;) {
        if (supervisor->owes_turn)
            end_turn(loop);
        int wait_ms = tend(loop);
        end_if_due(loop);
        struct pollfd events[OWN_EVENTS + MOST_RESOLVERS] = {
            {supervisor->may_start ? loop->listener : -1, POLLIN},
            {ring_fd(&loop->ring), POLLIN},
            {loop->tracer.stops, POLLIN},
            {sandbox->launcher, POLLIN},
            {sandbox->channel, POLLIN}};
        size_t resolvers = name_server_wishes(supervisor, events + OWN_EVENTS);
        if (poll(events, OWN_EVENTS + resolvers, wait_ms) < 0 && errno != EINTR)
            return;
        if (events[3].revents) /* first, since a report takes such messages too */
            launcher_hear(supervisor);
        name_server_serve(supervisor, events + OWN_EVENTS, resolvers);
        if (events[1].revents)
            ring_read(&loop->ring);
        if (events[2].revents)
            tracer_resume(&loop->tracer);
        if ((events[0].revents & POLLIN) && !supervisor->must_end)
            answer_notification(loop);
        else if (events[0].revents & POLLHUP)
            loop->listener = -1;
        if (events[4].revents)
            goes_on = hear_keeper(loop);
    }
}

static void note_streams(Supervisor *supervisor)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        Stream *stream = &supervisor->streams[fd];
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
static void let_go_of_streams(void)
{
    SCOPED_FD int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = 0; fd <= STDERR_FILENO && nothing >= 0; fd++)
        dup2(nothing, fd);
}

static dev_t device_at(int root, const char *path)
{
    struct stat status;
    return fstatat(root, path + 1, &status, 0) == 0 ? status.st_dev : 0;
}

static bool prepare(Supervisor *supervisor, Error *error)
{
    const Sandbox *sandbox = supervisor->sandbox;
    supervisor->proc_device = device_at(sandbox->root, "/proc");
    supervisor->private_device = device_at(sandbox->root, sandbox->plan->private_root);
    supervisor->own_fds = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    supervisor->sockets.keeper = sandbox->keeper;
    note_streams(supervisor);
    let_go_of_streams();
    umask(0);
    struct rlimit files; /* the broker holds descriptors for all of the tool's processes */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return (supervisor->private_device && supervisor->proc_device && supervisor->own_fds >= 0) ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "files: cannot find the call's /proc or its scratch folder; try again");
}

/* Without the launcher, the reports that are left stay counted in the slot for the next call. */
static void report_end(EventLoop *loop)
{
    Supervisor *supervisor = &loop->supervisor;
    const Sandbox *sandbox = supervisor->sandbox;
    if (!supervisor->has_lost_launcher)
        ring_close(&loop->ring);
    name_server_end(supervisor);
    jobs_end(&supervisor->jobs);
    const Ending *ending = &supervisor->summary.ending;
    guard_await_end(sandbox, supervisor->summary.has_ending && !supervisor->was_asked_to_end &&
                                 !ending->limit && WIFEXITED(ending->wait_status));
    databases_end(supervisor);
    if (supervisor->has_lost_launcher)
        return;
    slot_release(sandbox->ebpf);
    supervisor->summary.may_have_interrupted = loop->tracer.may_have_failed;
    if (loop->error.reason)
        message_send(sandbox->launcher, &(Message){MESSAGE_FAILED, .error = loop->error});
    message_send(sandbox->launcher, &(Message){MESSAGE_ENDED, .summary = supervisor->summary});
}

void supervise(Sandbox *sandbox)
{
    EventLoop loop = {{sandbox}, .tracer = {sandbox, -1}};
    Supervisor *supervisor = &loop.supervisor;
    Error *error = &loop.error;
    loop.leftovers = (Leftovers){sandbox->keeper, &supervisor->streams[STDIN_FILENO].status};
    if (prepare(supervisor, error) && ring_open(&loop.ring, supervisor, error) &&
        sandbox_give_up_privilege(sandbox, error) && sandbox_await(sandbox, error))
        serve(&loop);
    tracer_close(&loop.tracer);
    sockets_end(&supervisor->sockets);
    if (supervisor->summary.has_ending)
        sandbox_let_go(sandbox);
    else
        sandbox_stop(sandbox);
    report_end(&loop);
}
