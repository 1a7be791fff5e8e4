#include "sandbox/setup/keeper.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "sandbox/protocol/message.h"
#include "sandbox/setup/bind.h"
#include "sandbox/setup/confine.h"
#include "sandbox/setup/filter.h"
#include "sandbox/setup/freezer.h"
#include "sandbox/setup/namespaces.h"
#include "sandbox/setup/reaper.h"
#include "sandbox/setup/sampler.h"
#include "sandbox/setup/scratch.h"

/* From SIGTERM to SIGKILL. */
enum {
    GRACE_US = 2000000,
    LEFTOVERS_GRACE_US = 500000,
};

typedef struct {
    const Sandbox *sandbox;
    Child tool;
    pid_t launcher_group;
    int children;    /* a signalfd */
    int handover[2]; /* a pipe, until the listener's number has come through it */
    int claim;       /* on its range of process IDs */
    Freezer freezer;
    Sampler sampler;
    uint64_t deadline_us; /* 0 for none */
    uint64_t next_sample_us;
    Reason limit;
    bool is_in_grace; /* which ends at the deadline */
    bool has_spared;  /* some, which get their SIGTERM then */
    bool has_ended_others;
    bool should_end;
} Keeper;

static void give_up(const Sandbox *sandbox, const Message *message) __attribute__((noreturn));
static void give_up(const Sandbox *sandbox, const Message *message)
{
    message_send(sandbox->channel, message);
    _exit(EXIT_REACH_FAILED);
}

static pid_t spawn_tool(const Keeper *keeper)
{
    const Cgroup *cgroup = keeper->sandbox->cgroup;
    struct clone_args arguments = {.flags = CLONE_FILES | CLONE_INTO_CGROUP,
                                   .exit_signal = SIGCHLD,
                                   .cgroup = (__u64)cgroup->fd};
    long pid = cgroup->fd < 0 ? -1 : syscall(SYS_clone3, &arguments, sizeof arguments);
    bool is_in_cgroup = pid >= 0;
    if (!is_in_cgroup)
        pid = syscall(SYS_clone, CLONE_FILES | SIGCHLD, NULL, NULL, NULL, NULL);
    if (pid == 0)
        confine_and_run(keeper->sandbox, keeper->handover[1], is_in_cgroup);
    return (pid_t)pid;
}

static bool send_fd(const Sandbox *sandbox, Message message, int fd)
{
    message_add_fd(&message, fd);
    return message_send(sandbox->channel, &message);
}

/* The tool's pipes must close when the tool closes them. */
static void pass_listener_on(Keeper *keeper)
{
    const Sandbox *sandbox = keeper->sandbox;
    int listener;
    keeper->should_end = read(keeper->handover[0], &listener, sizeof listener) != sizeof listener ||
                         !send_fd(sandbox, (Message){MESSAGE_READY}, listener);
    const int kept[] = {sandbox->channel, sandbox->launcher, sandbox->cgroup->fd,
                        keeper->children, keeper->claim,     keeper->freezer.file};
    close_all_but(0, kept, COUNT(kept));
    keeper->handover[0] = -1;
}

/* A tool can stop itself without end, so that goes unsaid while nobody listens. */
static void reap_children(Keeper *keeper)
{
    struct signalfd_siginfo ignored;
    if (read(keeper->children, &ignored, sizeof ignored) < 0)
        return;
    bool had_ended = keeper->tool.has_ended;
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
        if (pid != keeper->tool.pid || keeper->tool.has_ended)
            continue;
        if (!WIFSTOPPED(status))
            keeper->tool = (Child){pid, true, status};
        else if (!keeper->sandbox->launch.is_resident &&
                 poll(&(struct pollfd){keeper->sandbox->channel, POLLOUT}, 1, 0) > 0)
            message_send(keeper->sandbox->channel, &(Message){MESSAGE_STOPPED, WSTOPSIG(status)});
    }
    if (pid < 0)
        keeper->should_end = true;
    else if (keeper->tool.has_ended && !had_ended && !keeper->is_in_grace)
        message_send(keeper->sandbox->channel,
                     &(Message){MESSAGE_EXITED, keeper->tool.wait_status});
}

static bool awaits_input(pid_t pid)
{
    Sleep sleep;
    return process_sleep(pid, &sleep) && sleep.syscall == SYS_read &&
           sleep.arguments[0] == STDIN_FILENO;
}

/* Parents first, or a shell would go on to its next command. A filter such as gzip finishes its
 * work once those that hold its input have gone, and so is spared at first. */
static void ask_to_end(Keeper *keeper, bool spares_filters, uint64_t grace_us)
{
    SCOPED(arena_free) Arena arena = {0};
    Pids all = process_descendants(&arena, getpid(), &keeper->sampler.elders);
    Pids asked = {0};
    for_each(pid, all)
        if (!spares_filters || !awaits_input(*pid))
            list_add(&arena, &asked, *pid);
    for_each(pid, asked) {
        kill(*pid, SIGTERM);
        kill(*pid, SIGCONT);
    }
    freezer_set(&keeper->freezer, false); /* now that it can do nothing but end */
    keeper->has_spared = asked.count < all.count;
    keeper->deadline_us = monotonic_us() + grace_us;
}

static void begin_grace(Keeper *keeper)
{
    if (keeper->is_in_grace)
        return;
    bool has_exited = keeper->tool.has_ended && WIFEXITED(keeper->tool.wait_status);
    keeper->is_in_grace = true;
    keeper->has_ended_others = keeper->tool.has_ended;
    ask_to_end(keeper, has_exited, has_exited ? LEFTOVERS_GRACE_US : GRACE_US);
}

/* Where the keeper is in the launcher's group, it has its own copy of a signal sent to all. */
static bool take_own_copy(int signal)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    return sigtimedwait(&one, NULL, &(struct timespec){0}) == signal;
}

static void start_clock(Keeper *keeper)
{
    uint64_t now = monotonic_us();
    uint64_t timeout_us = keeper->sandbox->plan->limits.timeout.value * 1000;
    keeper->deadline_us =
        timeout_us ? now + timeout_us - MIN(keeper->sandbox->launch.spent_us, timeout_us) : 0;
    keeper->next_sample_us = now + SAMPLE_INTERVAL_MS * UINT64_C(1000);
}

static void obey_supervisor(Keeper *keeper)
{
    SCOPED(message_free) Message message;
    if (!message_receive(keeper->sandbox->channel, &message) || message.kind == MESSAGE_KILL) {
        keeper->should_end = true;
        return;
    }
    if (message.kind == MESSAGE_BIND) {
        bind_for_tool(&message, keeper->sandbox->landlock_abi);
        return;
    }
    if (message.kind == MESSAGE_TURN || message.kind == MESSAGE_GO) {
        freezer_set(&keeper->freezer, message.number && !keeper->is_in_grace);
        return;
    }
    if (message.kind == MESSAGE_TERMINATE) {
        begin_grace(keeper);
        return;
    }
    bool went_to_group = take_own_copy(message.number) || message.kind == MESSAGE_GROUP_SIGNAL;
    if (!keeper->tool.has_ended &&
        (!went_to_group || getpgid(keeper->tool.pid) != keeper->launcher_group))
        kill(keeper->tool.pid, message.number);
}

static Reason scratch_limit_hit(const Plan *plan)
{
    SCOPED_FD int scratch = open(plan->private_root, O_PATH | O_CLOEXEC);
    return scratch_is_full(plan, scratch) ? REASON_SCRATCH_LIMIT : REASON_OK;
}

/* A tree that passes its memory or its processes gets no grace, in which it would only take more.
 */
static void sample(Keeper *keeper)
{
    Reason hit = cgroup_limit_hit(keeper->sandbox->cgroup) ?: sampler_check(&keeper->sampler);
    keeper->should_end = hit;
    keeper->limit = keeper->limit ?: hit ?: scratch_limit_hit(keeper->sandbox->plan);
    if (keeper->limit && !hit)
        begin_grace(keeper);
}

/* Returns the milliseconds until the next check is due. */
static int check_limits(Keeper *keeper)
{
    uint64_t now = monotonic_us();
    if (keeper->has_spared && now >= keeper->deadline_us) {
        ask_to_end(keeper, false, LEFTOVERS_GRACE_US);
    } else if (keeper->deadline_us && now >= keeper->deadline_us) {
        keeper->should_end = keeper->is_in_grace;
        if (!keeper->is_in_grace && !keeper->tool.has_ended)
            keeper->limit = REASON_TIMEOUT;
        begin_grace(keeper);
    } else if (now >= keeper->next_sample_us) {
        sample(keeper);
        freezer_renew(&keeper->freezer);
        keeper->next_sample_us = now + SAMPLE_INTERVAL_MS * UINT64_C(1000);
    }
    uint64_t due = MIN(keeper->next_sample_us, keeper->deadline_us ?: UINT64_MAX);
    return due > now ? (int)((due - now + 999) / 1000) : 0;
}

/* False where it cannot go on watching. */
static bool keep(Keeper *keeper)
{
    while (!keeper->should_end) {
        int wait_ms = check_limits(keeper);
        struct pollfd events[] = {{keeper->handover[0], POLLIN},
                                  {keeper->children, POLLIN},
                                  {keeper->sandbox->channel, POLLIN},
                                  {keeper->sandbox->launcher, POLLRDHUP}};
        if (keeper->should_end || (poll(events, COUNT(events), wait_ms) < 0 && errno != EINTR))
            return keeper->should_end;
        if (events[0].revents)
            pass_listener_on(keeper);
        if (events[1].revents)
            reap_children(keeper);
        if (events[2].revents && !keeper->should_end)
            obey_supervisor(keeper);
        keeper->should_end |= events[3].revents != 0;
    }
    return true;
}

static uint64_t microseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

static void end_tree(Keeper *keeper)
{
    const Sandbox *sandbox = keeper->sandbox;
    Reason limit = keeper->limit ?: cgroup_limit_hit(sandbox->cgroup) ?: scratch_limit_hit(sandbox->plan);
    reap_tree(sandbox->cgroup, &keeper->tool);
    int status = keeper->tool.wait_status;
    if (!limit && sandbox->plan->limits.file_size.value && WIFSIGNALED(status) &&
        WTERMSIG(status) == SIGXFSZ)
        limit = REASON_FILE_SIZE_LIMIT;

    struct rusage used = {0};
    getrusage(RUSAGE_CHILDREN, &used);
    Ending ending = {status,
                     limit,
                     microseconds(used.ru_utime) + microseconds(used.ru_stime),
                     MAX(keeper->sampler.peak_bytes, (uint64_t)used.ru_maxrss * KIB),
                     MAX(keeper->sampler.peak_threads, cgroup_peak_threads(sandbox->cgroup)),
                     keeper->has_ended_others};
    cgroup_read_usage(sandbox->cgroup, &ending.cpu_us, &ending.peak_memory_bytes);
    message_send(sandbox->channel, &(Message){MESSAGE_ENDED, .summary.ending = ending});
}

/* The end of the channel tells of the supervisor's death. A stopped keeper would not see it. */
static bool take_post(Keeper *keeper)
{
    bool is_init = keeper->sandbox->plan->layout == LAYOUT_NAMESPACES;
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    keeper->children = signalfd(-1, &children, SFD_CLOEXEC);
    return keeper->children >= 0 && pipe2(keeper->handover, O_CLOEXEC) == 0 &&
           prctl(PR_SET_PDEATHSIG, is_init ? SIGKILL : SIGCONT) == 0 &&
           (is_init || prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
}

/* When a group with a stopped member loses its last parent in the session, the kernel sends SIGHUP
 * to all of it, and a tool can bring that about. So it shares its caller's group only for the sake
 * of a terminal. Without a PID namespace it could join any group of its session. A server's call
 * has a session of its own. */
static bool leave_callers_group(const Plan *plan, Error *error)
{
    SCOPED_FD int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return terminal >= 0 || (plan->layout == LAYOUT_NAMESPACES ? setpgid(0, 0) : setsid()) >= 0 ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "isolation: cannot leave the caller's process group: %m; let the launcher use "
                "setpgid and setsid");
}

/* A tool under a view could else print past it through /dev/tty. What the keeper cannot open, other
 * than for a lack of resources, the tool cannot either. */
static bool leave_terminal(Error *error)
{
    SCOPED_FD int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return (terminal < 0 ? errno != EMFILE && errno != ENFILE && errno != ENOMEM
                         : ioctl(terminal, TIOCNOTTY) == 0) ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "cannot part the tool from the terminal: %m; start the launcher with setsid");
}

/* The cgroup is younger than the keeper, and so comes by message. */
static bool await_release(const Sandbox *sandbox, PidRange pid_range)
{
    SCOPED(message_free) Message release = {0};
    SCOPED_FD int root = open("/", O_PATH | O_CLOEXEC);
    if (!send_fd(sandbox, (Message){MESSAGE_MOUNTED, .pid_range = pid_range}, root) ||
        !message_receive(sandbox->channel, &release))
        return false;
    sandbox->cgroup->fd = message_take_fd(&release, 0);
    Controllers has = sandbox->cgroup->has = release.mechanisms.controllers;
    return sandbox->cgroup->fd >= 0 || !(has.memory || has.pids || has.cpu);
}

/* It has the tool's IDs from the start, so that a plan can mount nothing out of that user's reach.
 */
static void make_layout(Keeper *keeper)
{
    const Sandbox *sandbox = keeper->sandbox;
    const Plan *plan = sandbox->plan;
    Message failure = {MESSAGE_FAILED};
    Error *error = &failure.error;
    PidRange pid_range = {0};
    if (!privileges_switch(&plan->account, error) ||
        !privileges_use(sandbox_path_powers(sandbox), error))
        give_up(sandbox, &failure);
    if (plan->layout == LAYOUT_NAMESPACES) {
        failure.kind = MESSAGE_NO_NAMESPACES;
        if (!pid_range_choose(&pid_range, &keeper->claim, error) ||
            !namespaces_set_up(sandbox, pid_range, error))
            give_up(sandbox, &failure);
    }
    if (!scratch_make(plan, error))
        give_up(sandbox, &failure);
    if (!await_release(sandbox, pid_range))
        _exit(EXIT_REACH_FAILED);
}

static bool start_tool(Keeper *keeper, Error *error)
{
    start_clock(keeper);
    keeper->freezer = freezer_open(keeper->sandbox, &keeper->sampler.elders);
    return (take_post(keeper) && (keeper->tool.pid = spawn_tool(keeper)) >= 0) ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "cannot start the tool's process: %m; raise the limit on processes, memory or "
                "descriptors");
}

void keeper_main(const Sandbox *sandbox)
{
    const Plan *plan = sandbox->plan;
    bool is_served = sandbox->launch.is_served;
    Keeper keeper = {sandbox, .launcher_group = getpgid(0), .claim = -1};
    Message failure = {MESSAGE_FAILED};
    Error *error = &failure.error;
    make_layout(&keeper);
    keeper.sampler = sampler_start(sandbox);
    if (!(is_served || leave_callers_group(plan, error)) ||
        (plan->declared.has_view && !leave_terminal(error)) ||
        !privileges_use(ALL_CAPABILITIES, error) || /* which the cgroup asks for */
        !privileges_lower_ceiling(plan->capabilities, error) || !start_tool(&keeper, error))
        give_up(sandbox, &failure);

    /* Without a PID namespace it has to outlive a SIGKILL to the launcher's group. A server's call
     * needs a parent in another group, or its tool could not be suspended. */
    if (plan->layout == LAYOUT_SHARED || is_served)
        setpgid(0, 0);
    process_rename("keeper");
    if (!privileges_drop(privileges_to_watch(plan), 0, error) ||
        !filter_confine_self(&KEEPER_FILTER, error))
        message_send(sandbox->channel, &failure);
    else if (keep(&keeper))
        end_tree(&keeper);
    reap_tree(sandbox->cgroup, &keeper.tool);
    _exit(0);
}
