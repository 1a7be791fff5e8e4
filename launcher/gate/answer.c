#include "gate/answer.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"

#define NOT_TOLD "Nobody has been told, since `approvals.notify` "

enum {
    NOTIFY_PATIENCE_S = 10,
    FIRST_PAUSE_US = 500,
    LONGEST_PAUSE_US = 100000,
};

/* Sleeps a little longer each time. False once the deadline has passed. */
static bool pause_until(uint64_t deadline_us, uint64_t *pause_us)
{
    uint64_t now = monotonic_us();
    if (now >= deadline_us)
        return false;
    *pause_us = MIN(*pause_us ? 2 * *pause_us : FIRST_PAUSE_US, LONGEST_PAUSE_US);
    usleep((useconds_t)MIN(*pause_us, deadline_us - now));
    return true;
}

/* It runs unconfined, so it gets neither the caller's token nor its streams. Returns an errno. */
static int spawn(Arena *arena, const Manifest *manifest, int input, pid_t *child)
{
    Strings argv = {0};
    Strings environment = {list_grow(arena, NULL, 0, sizeof(char *))};
    for_each(word, manifest->approvals.notify)
        list_add(arena, &argv,
                 starts_with(word->text, "~/")
                     ? path_join(arena, getenv("HOME") ?: "~", word->text + 2)
                     : word->text);
    for (char **entry = environ; *entry; entry++)
        if (!starts_with(*entry, "REACH_TOKEN="))
            list_add(arena, &environment, *entry);

    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&actions, manifest->folder);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int cause = posix_spawnp(child, argv.items[0], &actions, &attributes, (char *const *)argv.items,
                             (char *const *)environment.items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static bool ends_well(pid_t child, Error *error)
{
    uint64_t deadline = monotonic_us() + NOTIFY_PATIENCE_S * UINT64_C(1000000);
    uint64_t pause = 0;
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (pause_until(deadline, &pause))
            continue;
        kill(-child, SIGKILL);
        waitpid(child, NULL, 0);
        return fail(error, REASON_EXEC_FAILED, NOT_TOLD "took over %d s; make it quicker",
                    NOTIFY_PATIENCE_S);
    }
    return !status ||
           fail(error, REASON_EXEC_FAILED,
                NOT_TOLD "ended with status %d; run it by hand to see why",
                WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL_BASE + WTERMSIG(status));
}

bool answer_invite(const Manifest *manifest, const Approval *approval, Error *error)
{
    if (!manifest->approvals.notify.count)
        return true;
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_JSON json_t *request = approval_json(approval);
    SCOPED_MEMORY char *json = json_line(request);
    const char *line = arena_format(&arena, "%s\n", json);
    SCOPED_FD int input = sealed_file(line, strlen(line));
    pid_t child;
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL); /* an ignored one leaves no status */
    bool is_told =
        input >= 0 && (errno = spawn(&arena, manifest, input, &child)) == 0
            ? ends_well(child, error)
            : fail(error, REASON_EXEC_FAILED, NOT_TOLD "cannot run %s: %m; mend its path",
                   manifest->approvals.notify.items[0].text);
    signal(SIGCHLD, on_child);
    return is_told;
}

bool answer_await(const char *state_folder, const char *id, uint64_t patience_ms)
{
    uint64_t deadline = monotonic_us() + patience_ms * 1000;
    for (uint64_t pause = 0; pause_until(deadline, &pause);) {
        SCOPED(arena_free) Arena arena = {0};
        SCOPED(store_free) Store store = {&arena, state_folder};
        if (approval_by_id(&store, id).state != APPROVAL_PENDING)
            return true;
    }
    return false;
}
