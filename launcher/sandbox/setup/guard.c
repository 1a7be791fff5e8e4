#include "sandbox/setup/guard.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/process.h"
#include "policy/plan/encoding.h"

extern const char PROTOCOL_BUILD[];

enum {
    FIRST_SPARE_FD = GUARD_SUPERVISOR_FD + 1,
    LONGEST_END_MS = GUARD_GRACE_MS + 2000,
};

/* In a group of its own, it is spared what a terminal or the supervisor sends to the tool's. */
static bool take_descriptors(int launcher, int supervisor)
{
    SCOPED_FD int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    int wanted[] = {nothing, nothing, nothing, launcher, supervisor < 0 ? nothing : supervisor};
    for (size_t i = 0; i < COUNT(wanted); i++)
        wanted[i] = fcntl(wanted[i], F_DUPFD_CLOEXEC, FIRST_SPARE_FD);
    close_fd(&nothing);
    for (size_t i = 0; i < COUNT(wanted); i++)
        if (dup2(wanted[i], (int)i) < 0)
            return false;
    return close_range(FIRST_SPARE_FD, ~0U, CLOSE_RANGE_CLOEXEC) == 0 && setpgid(0, 0) == 0;
}

/* The program is opened first, since the tool's user may be unable to get to it. */
void guard_exec(const Account *account, int launcher, int supervisor)
{
    Arena arena = {0};
    Message failure = {MESSAGE_FAILED};
    Error *error = &failure.error;
    const char *own = path_resolve(&arena, "/proc/self/exe").path;
    const char *path = path_join(&arena, path_parent(&arena, own), "reach-guard");
    char *const argv[] = {"reach-guard", (char *)PROTOCOL_BUILD, supervisor < 0 ? "sql" : NULL,
                          NULL};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    int told = fcntl(launcher, F_DUPFD_CLOEXEC, FIRST_SPARE_FD);
    int program = take_descriptors(launcher, supervisor) ? open(path, O_PATH | O_CLOEXEC) : -1;
    if (program >= 0 && privileges_switch(account, error) && privileges_drop(0, 0, error) &&
        prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && chdir("/") == 0)
        execveat(program, "", argv, (char *const[]){NULL}, AT_EMPTY_PATH);
    if (!error->reason)
        error_set(error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "requests: cannot start %s: %m; install it beside Reach's other programs, where "
                  "the tool's user may run it",
                  path);
    message_send(told < 0 ? launcher : told, &failure);
    _exit(EXIT_REACH_FAILED);
}

static void add_authority(Arena *arena, PinnedFile *file, const Message *reply)
{
    Bytes key_store = reply->data;
    if (file->authority == AUTHORITY_FOR_JAVA)
        file->content =
            (Bytes){memcpy(arena_alloc(arena, key_store.size + 1), key_store.data, key_store.size),
                    key_store.size};
    if (file->authority != AUTHORITY_IN_FRONT)
        return;
    file->content.data =
        arena_format(arena, "%s%s", message_text(reply, 0) ?: "", file->content.data);
    file->content.size = strlen(file->content.data);
}

static bool needs_key_store(const Plan *plan)
{
    for_each(file, plan->pinned_files)
        if (file->authority == AUTHORITY_FOR_JAVA)
            return true;
    return false;
}

/* A guard that fails says why to the launcher, which then lets no tool start. */
static void take_authority(const Sandbox *sandbox, Plan *plan)
{
    SCOPED(message_free) Message reply;
    if (!message_receive(sandbox->guard_socket, &reply))
        return;
    for_each(file, plan->pinned_files)
        add_authority(sandbox->arena, file, &reply);
    for_each(file, plan->home_files)
        add_authority(sandbox->arena, file, &reply);
}

bool guard_start(Sandbox *sandbox, Plan *plan, int *launcher, Error *error)
{
    SCOPED_FD int link = take_fd(launcher);
    if (!plan_needs_guard(plan))
        return true;
    errno = EMFILE;
    SCOPED_FD int theirs = link < 0 ? -1 : passing_pair(&sandbox->guard_socket);
    sandbox->guard = theirs < 0 ? -1 : fork();
    if (sandbox->guard == 0)
        guard_exec(&plan->account, link, theirs);
    if (sandbox->guard < 0)
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "requests: cannot start the guard: %m; raise the limit on processes, memory or "
                    "descriptors");
    close_fd(&theirs);
    SCOPED(buffer_free) Buffer encoded = {0};
    Plan shared = {plan->id,
                   plan->declared,
                   .program = plan->program,
                   .program_file = plan->program_file,
                   .executable = plan->executable,
                   .argv = {&plan->declared.name, 1},
                   .private_root = plan->private_root,
                   .scratch = plan->scratch,
                   .connects = plan->connects,
                   .opens_network = plan->opens_network,
                   .routes = plan->routes,
                   .system_authorities = plan->system_authorities,
                   .proxy = plan->proxy,
                   .request_level = plan->request_level,
                   .max_rows_changed = plan->max_rows_changed,
                   .limits = plan->limits};
    plan_encode(&shared, &encoded);
    message_send(sandbox->guard_socket, &(Message){MESSAGE_GUARD, needs_key_store(plan),
                                                   .data = {encoded.data, encoded.size}});
    if (plan_needs_authority(plan))
        take_authority(sandbox, plan);
    return true;
}

void guard_await_end(const Sandbox *sandbox, bool has_exited)
{
    struct pollfd events[] = {{sandbox->guard_socket, POLLIN}, {sandbox->launcher, POLLIN}};
    uint64_t timeout_ms = sandbox->plan->limits.timeout.value;
    if (sandbox->guard_socket < 0)
        return;
    if (has_exited)
        message_offer(sandbox->guard_socket, &(Message){MESSAGE_EXITED});
    if (shutdown(sandbox->guard_socket, SHUT_WR) == 0 && !poll(events, 1, LONGEST_END_MS) &&
        has_exited)
        poll(events, COUNT(events), timeout_ms && timeout_ms < INT_MAX ? (int)timeout_ms : -1);
}

/* Its dialer is in its group. */
void guard_stop(Sandbox *sandbox)
{
    if (sandbox->guard > 0 && kill(sandbox->guard, SIGKILL) == 0) {
        kill(-sandbox->guard, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(sandbox->guard, NULL, 0));
        TEMP_FAILURE_RETRY(waitpid(-sandbox->guard, NULL, 0));
    }
    sandbox->guard = 0;
}
