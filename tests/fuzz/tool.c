#include "tool.h"

#include <fcntl.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/passing.h"
#include "support.h"

enum {
    TURNS_FD = NOTIFIED_FD + 1,
    MOST_FDS = 128,
};

static const Plan PLAN = {.layout = LAYOUT_SHARED};
static EbpfSlot no_ebpf;
static Sandbox sandbox = {.plan = &PLAN, .ebpf = &no_ebpf};
static Supervisor supervisor = {.sandbox = &sandbox};
static int turns;

void *tool_shared_memory(size_t size)
{
    size_t page = (size_t)getpagesize();
    size_t room = (size + page - 1) / page * page;
    char *start = mmap(NULL, room + page, PROT_NONE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    expect(start != MAP_FAILED && mprotect(start, room, PROT_READ | PROT_WRITE) == 0);
    return start + room - size;
}

static void hand_over_listener(void)
{
    static const int NOTIFIED[] = {SCMP_SYS(sendmsg), SCMP_SYS(sendmmsg), SCMP_SYS(fchdir)};
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    for (size_t i = 0; i < COUNT(NOTIFIED); i++)
        expect(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, NOTIFIED[i], 1,
                                SCMP_A0(SCMP_CMP_EQ, NOTIFIED_FD)) == 0);
    expect(seccomp_load(filter) == 0);
    SCOPED_FD int listener = seccomp_notify_fd(filter);
    expect(send_with_fds(TURNS_FD, "", 1, &listener, 1));
}

void tool_start(void (*prepare)(void), void (*act)(void))
{
    SCOPED_FD int theirs = passing_pair(&turns);
    char byte;
    pid_t tool = fork();
    expect(tool >= 0);
    if (tool == 0) {
        expect(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && dup2(theirs, TURNS_FD) == TURNS_FD);
        close_fd(&theirs);
        close_fd(&turns);
        prepare();
        hand_over_listener();
        while (read(TURNS_FD, &byte, 1) == 1) {
            act();
            expect(write(TURNS_FD, &byte, 1) == 1);
        }
        _exit(0);
    }
    close_fd(&theirs);
    struct stat proc;
    expect(receive_with_fds(turns, &byte, 1, &sandbox.listener, 1) && stat("/proc", &proc) == 0);
    sandbox.keeper = getpid();
    sandbox.root = open("/", O_PATH | O_CLOEXEC);
    supervisor.own_fds = open("/proc/self/fd", O_PATH | O_CLOEXEC);
    supervisor.proc_device = proc.st_dev;
}

static int count_fds(void)
{
    int count = 0;
    for (int fd = 0; fd < MOST_FDS; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

void tool_take_turn(Handler *handler)
{
    PendingSyscall pending = {.supervisor = &supervisor, .plan = &PLAN};
    char byte = 0;
    int fds = count_fds();
    expect(write(turns, &byte, 1) == 1);
    while (!notification_receive(sandbox.listener, &pending.notification))
        expect(errno == EINTR); /* libFuzzer's alarm */
    expect(notification_answer(&pending.notification, handler(&pending)));
    arena_free(&pending.arena);
    expect(TEMP_FAILURE_RETRY(read(turns, &byte, 1)) == 1);
    expect(count_fds() == fds);
}
