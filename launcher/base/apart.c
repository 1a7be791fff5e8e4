#include "base/apart.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/units.h"

json_t *apart(json_t *(*work)(const void *context), const void *context)
{
    SCOPED(arena_free) Arena arena = {0};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return NULL;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        const char *line = json_line(work(context));
        _exit(!write_all(ends[1], line, strlen(line)));
    }
    close_fd(&ends[1]);
    Bytes text;
    bool is_read = read_to_end(&arena, ends[0], 256 * MIB, &text);
    close_fd(&ends[0]);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return is_read ? json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL) : NULL;
}
