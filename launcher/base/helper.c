#include "base/helper.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/capture.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/pause.h"
#include "base/text.h"

enum {
    PATIENCE_S = 10
};

/* It gets neither the caller's token nor its streams. Returns an errno. */
static int spawn(Arena *arena, const Helper *helper, int input, int output, pid_t *child)
{
    Strings argv = {list_grow(arena, NULL, 0, sizeof(char *))};
    Strings environment = {list_grow(arena, NULL, 0, sizeof(char *))};
    for_each(word, helper->argv)
        list_add(arena, &argv,
                 starts_with(*word, "~/") ? path_join(arena, getenv("HOME") ?: "~", *word + 2)
                                          : *word);
    for (char **entry = environ; *entry; entry++)
        if (!starts_with(*entry, "REACH_TOKEN=") &&
            !strings_contain(helper->withheld, arena_slice(arena, *entry, strcspn(*entry, "="))))
            list_add(arena, &environment, *entry);

    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output < 0 ? STDERR_FILENO : output, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&actions, helper->folder);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_RESETIDS | POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    int cause = posix_spawnp(child, argv.items[0], &actions, &attributes, (char *const *)argv.items,
                             (char *const *)environment.items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static const char *await_end(Arena *arena, pid_t child, Capture *capture)
{
    Pause pause = pause_for(PATIENCE_S * UINT64_C(1000));
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (!capture_overflows(capture) && (capture_read(capture) || pause_take(&pause)))
            continue;
        kill(-child, SIGKILL);
        waitpid(child, NULL, 0);
        if (!capture_overflows(capture))
            return pause.is_interrupted
                       ? "was interrupted; make the call again"
                       : arena_format(arena, "took over %d s; make it quicker", PATIENCE_S);
        break;
    }
    capture_finish(capture);
    if (capture_overflows(capture))
        return arena_format(arena, "printed over %zu bytes; have it print less", capture->limit);
    return status
               ? arena_format(
                     arena,
                     "ended with status %d; run it by hand as the user with the ID %u to see why",
                     WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL_BASE + WTERMSIG(status),
                     getuid())
               : NULL;
}

const char *helper_run(Arena *arena, Helper helper)
{
    SCOPED(capture_free) Capture capture = NO_CAPTURE;
    capture.limit = helper.most_output;
    const char *text = helper.input ?: "";
    SCOPED_FD int input = sealed_file(text, strlen(text));
    SCOPED_FD int output = helper.output ? capture_open(&capture) : -1;
    pid_t child;
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL); /* an ignored one leaves no status */
    const char *fault =
        input >= 0 && (output >= 0 || !helper.output) &&
                (errno = spawn(arena, &helper, input, output, &child)) == 0
            ? await_end(arena, child, &capture)
            : arena_format(arena, "cannot run %s: %m; mend its path", helper.argv.items[0]);
    signal(SIGCHLD, on_child);
    if (helper.output)
        buffer_move(helper.output, &capture.kept);
    return fault;
}
