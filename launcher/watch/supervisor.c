#include "watch/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "host/privileges.h"
#include "watch/owners.h"
#include "watch/ring.h"
#include "watch/signals.h"
#include "watch/stragglers.h"
#include "watch/tracer.h"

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
    Watch watch;
    Relay relay;
    Ring ring;
    Tracer tracer;
    Stragglers stragglers;
    int listener; /* -1 once there is nothing more to answer */
    uint64_t next_tending_us;
    bool is_terminating; /* the tool has its grace, and is still served */
    bool is_ending;
    bool has_failed;
    Error *error;
} Supervisor;

/* But for a stat, the first notice is of Reach's own execve, or of what waits in its place on the
 * hooks. */
static long let_tool_start(Supervisor *supervisor)
{
    Watch *watch = &supervisor->watch;
    const Plan *plan = watch->sandbox->plan;
    watch->has_started = true;
    watch->supervision->has_executed = plan_pin_holds(plan);
    Slot *slot = watch->sandbox->hooks->slot;
    if (slot) {
        slot->private_device =
            (__u32)(major(watch->private_device) << MINOR_BITS | minor(watch->private_device));
        slot->has_started = watch->supervision->has_executed;
    }
    if (watch->supervision->has_executed)
        return ANSWER_CONTINUE;
    error_set(supervisor->error, REASON_COMMAND_MISMATCH, plan->tool->sha256.line,
              "%s changed after its `sha256` was checked; call again once it is written",
              plan->program);
    supervisor->has_failed = watch->must_end = true;
    return -EACCES;
}

static long decide(Supervisor *supervisor, Inquiry *inquiry)
{
    const Syscall *call = inquiry->notice.call;
    Action action = call ? call->action : ACTION_REFUSE;
    supervisor->stragglers.changes += action >= ACTION_MKDIR && action <= ACTION_REMOVE_ATTRIBUTE;
    if (action == ACTION_HANDLER) {
        tracer_see_handler(&supervisor->tracer, &inquiry->notice);
        return ANSWER_CONTINUE;
    }
    if ((action == ACTION_STAT || action == ACTION_STATX) && inquiry->watch->sandbox->shows_groups)
        return handle_owner(inquiry);
    if (inquiry->notice.is_native &&
        syscall_runs_by_rule(inquiry->notice.number, inquiry->notice.arguments))
        return ANSWER_CONTINUE;
    bool is_listed =
        call && (!call->needs_naming || plan_names_syscall(inquiry->plan, call->number));
    return HANDLERS[is_listed ? action : ACTION_REFUSE](inquiry);
}

static void answer_notice(Supervisor *supervisor)
{
    Watch *watch = &supervisor->watch;
    Inquiry inquiry = {watch, watch->sandbox->plan};
    if (!notice_receive(supervisor->listener, &inquiry.notice))
        return;
    bool is_first = !watch->has_started && !syscall_shows_groups(inquiry.notice.number);
    long answer = is_first ? let_tool_start(supervisor) : decide(supervisor, &inquiry);
    tracer_see_answer(&supervisor->tracer, &inquiry.notice, answer);
    /* Left unanswered, the tool gets no further before it is killed. */
    if (!watch->must_end && !notice_answer(&inquiry.notice, answer)) {
        error_set(supervisor->error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "syscalls: cannot answer the tool: %m; let the launcher use seccomp's ioctls");
        supervisor->has_failed = watch->must_end = true;
        watch->supervision->has_executed &= !is_first;
    }
    arena_free(&inquiry.arena);
}

/* Returns whether the call goes on. */
static bool hear_keeper(Supervisor *supervisor)
{
    Supervision *supervision = supervisor->watch.supervision;
    Message message;
    if (!channel_receive(supervisor->watch.sandbox->channel, &message, NULL))
        return false;
    if (message.kind == MESSAGE_STOPPED && !ring_holds_by(&supervisor->ring, message.signal))
        relay_tool_stopped(&supervisor->relay, message.signal);
    if (message.kind == MESSAGE_FAILED) {
        *supervisor->error = message.error;
        supervisor->has_failed = true;
        supervision->has_executed = false;
    }
    if (message.kind == MESSAGE_EXITED) {
        stragglers_watch(&supervisor->stragglers);
        if (WIFSIGNALED(message.ending.wait_status))
            stragglers_hurry(&supervisor->stragglers);
    }
    if (message.kind == MESSAGE_ENDED) {
        if (message.ending.has_ended_others)
            supervision->left = supervisor->stragglers.left;
        supervision->ending = message.ending;
        supervision->has_ending = true;
    }
    return !supervision->has_ending;
}

/* A tool that has not started has nothing to tidy. */
static void terminate(Supervisor *supervisor, Reason limit)
{
    Watch *watch = &supervisor->watch;
    watch->supervision->limit = watch->supervision->limit ?: limit;
    if (supervisor->is_terminating)
        return;
    supervisor->is_terminating = true;
    if (watch->has_started)
        channel_send(watch->sandbox->channel, &(Message){MESSAGE_TERMINATE});
    else
        watch->must_end = true;
}

static int tend_stragglers(Supervisor *supervisor)
{
    if (supervisor->relay.has_passed_ending)
        stragglers_hurry(&supervisor->stragglers);
    if (!supervisor->is_terminating && stragglers_are_due(&supervisor->stragglers))
        terminate(supervisor, REASON_OK);
    return supervisor->is_terminating ? -1 : stragglers_wish(&supervisor->stragglers);
}

static int tend_errands(Supervisor *supervisor)
{
    Watch *watch = &supervisor->watch;
    if (!sockets_tend(&watch->sockets, watch->errands.count) && !watch->errands.count)
        return -1;
    uint64_t now = monotonic_us();
    if (now >= supervisor->next_tending_us) {
        errands_tend(&watch->errands, tracer_see_blocked, &supervisor->tracer);
        supervisor->next_tending_us = monotonic_us() + TENDING_INTERVAL_MS * UINT64_C(1000);
    }
    return TENDING_INTERVAL_MS;
}

/* Returns how long poll may wait. As unsigned, its -1 is the longest. */
static int tend(Supervisor *supervisor)
{
    unsigned errands = (unsigned)tend_errands(supervisor);
    unsigned tracees = (unsigned)tracer_tend(&supervisor->tracer);
    unsigned stragglers = (unsigned)tend_stragglers(supervisor);
    unsigned stop = (unsigned)relay_tend(&supervisor->relay, supervisor->tracer.tracees.count);
    int wait_ms = (int)MIN(MIN(errands, tracees), MIN(stragglers, stop));
    Supervision *supervision = supervisor->watch.supervision;
    if (!supervisor->watch.must_end && !supervision->pass_output(supervision->recorder, &wait_ms))
        terminate(supervisor, REASON_OUTPUT_TOO_LARGE);
    return wait_ms;
}

static void end_if_due(Supervisor *supervisor)
{
    if (!supervisor->watch.must_end || supervisor->is_ending)
        return;
    channel_send(supervisor->watch.sandbox->channel, &(Message){MESSAGE_KILL});
    supervisor->listener = -1;
    supervisor->is_ending = true;
}

static void take_output(Supervisor *supervisor, Capture *capture)
{
    uint64_t most = supervisor->watch.supervision->most_output;
    capture_advance(capture);
    if (most && capture->total - capture->taken > most && !supervisor->watch.must_end)
        terminate(supervisor, REASON_OUTPUT_TOO_LARGE);
}

static void hear_caller(Supervisor *supervisor, Link *link)
{
    if (link_is_closed(link))
        terminate(supervisor, REASON_CANCELLED);
    else
        relay_from_link(&supervisor->relay, link);
}

/* poll and not epoll, which would lose the wake-up on the same CPU. */
static void serve(Supervisor *supervisor)
{
    Capture *captures = supervisor->watch.supervision->captures;
    Link *link = supervisor->watch.sandbox->plan->link;
    supervisor->listener = supervisor->watch.sandbox->listener;
    notice_prepare(supervisor->listener);
    for (bool goes_on = true; goes_on;) {
        int wait_ms = tend(supervisor);
        end_if_due(supervisor);
        struct pollfd events[] = {
            {supervisor->listener, POLLIN},
            {supervisor->relay.fd, POLLIN},
            capture_wish(&captures[0]),
            capture_wish(&captures[1]),
            {supervisor->watch.sandbox->channel, POLLIN},
            {ring_fd(&supervisor->ring), POLLIN},
            link_wish(supervisor->is_ending || supervisor->is_terminating ? NULL : link),
            {supervisor->tracer.stops, POLLIN}};
        if (poll(events, COUNT(events), wait_ms) < 0 && errno != EINTR)
            return;
        if (events[5].revents)
            ring_read(&supervisor->ring);
        if (events[7].revents)
            tracer_resume(&supervisor->tracer);
        if (events[6].revents)
            hear_caller(supervisor, link);
        if ((events[0].revents & POLLIN) && !supervisor->watch.must_end)
            answer_notice(supervisor);
        else if (events[0].revents & POLLHUP)
            supervisor->listener = -1;
        for (size_t i = 0; i < 2; i++)
            if (events[2 + i].revents)
                take_output(supervisor, &captures[i]);
        if (events[1].revents)
            relay_forward(&supervisor->relay);
        if (events[4].revents)
            goes_on = hear_keeper(supervisor);
    }
}

static void note_streams(Watch *watch)
{
    for (int number = 0; number <= STDERR_FILENO; number++) {
        Stream *stream = &watch->streams[number];
        int fd = watch->sandbox->streams[number] < 0 ? number : watch->sandbox->streams[number];
        int flags = fcntl(fd, F_GETFL);
        if (fstat(fd, &stream->status) < 0 || (flags & O_PATH))
            continue;
        stream->rights = ((flags & O_ACCMODE) == O_WRONLY ? 0U : RIGHT_READ) |
                         ((flags & O_ACCMODE) == O_RDONLY ? 0U : RIGHT_WRITE);
        if (S_ISSOCK(stream->status.st_mode))
            sockets_note_inherited(&watch->sockets, fd);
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

static bool prepare(Watch *watch, Error *error)
{
    const Sandbox *sandbox = watch->sandbox;
    watch->overrides_modes = privileges_include(CAP_DAC_OVERRIDE);
    watch->proc_device = device_at(sandbox->root, "/proc");
    watch->private_device = device_at(sandbox->root, sandbox->plan->private_root);
    watch->own_fds = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    watch->sockets.keeper = sandbox->keeper;
    note_streams(watch);
    let_go_of_streams(sandbox);
    return (watch->private_device && watch->proc_device && watch->own_fds >= 0) ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "files: cannot find the call's /proc or its scratch folder; try again");
}

static void clear_up(Watch *watch)
{
    errands_end(&watch->errands);
    databases_end(watch);
    sockets_end(&watch->sockets);
    close_fd(&watch->own_fds);
    while (watch->own_socket_file_count)
        close_fd(&watch->own_socket_files[--watch->own_socket_file_count]);
}

bool supervise(Sandbox *sandbox, Supervision *supervision, Error *error)
{
    Supervisor supervisor = {{supervision, sandbox}, .tracer = {sandbox, -1}, .error = error};
    supervisor.stragglers =
        (Stragglers){sandbox->keeper, &supervisor.watch.streams[STDIN_FILENO].status};
    if (!relay_open(&supervisor.relay, sandbox->channel))
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "cannot listen for signals: %m; raise the limit on descriptors");
    bool is_prepared = prepare(&supervisor.watch, error);

    /* The broker holds descriptors for all of the tool's processes. */
    struct rlimit files;
    bool has_more_files =
        getrlimit(RLIMIT_NOFILE, &files) == 0 &&
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) == 0;
    SavedPrivileges saved = {0};
    mode_t mask = umask(0);
    supervisor.has_failed = !ring_open(&supervisor.ring, &supervisor.watch, error) ||
                            !is_prepared || !privileges_assume(sandbox->plan, &saved, error) ||
                            !sandbox_await(sandbox, error);
    if (!supervisor.has_failed)
        serve(&supervisor);
    tracer_close(&supervisor.tracer);
    ring_close(&supervisor.ring);
    clear_up(&supervisor.watch);
    privileges_resume(sandbox->plan, &saved);
    umask(mask);
    if (has_more_files)
        setrlimit(RLIMIT_NOFILE, &files);
    relay_close(&supervisor.relay);
    supervision->may_have_interrupted = supervisor.tracer.may_have_failed;
    supervision->was_asked_to_end = supervisor.relay.has_passed_ending;

    if (supervisor.has_failed || supervision->has_ending)
        return !supervisor.has_failed;
    return fail(error, REASON_OUTCOME_UNKNOWN,
                "the tool's keeper has failed or was killed from outside, and the tool with it; "
                "check what it had "
                "done before you call it again");
}
