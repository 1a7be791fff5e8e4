#include "server/socket/forwarders.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/path.h"
#include "base/units.h"

enum {
    BACKGROUND_PAUSE_US = 100000
};

/* With SIGTTIN blocked, a job in the background gets EIO, and what is typed stays the shell's. */
static ssize_t read_in_foreground(int fd, char *bytes, size_t size)
{
    ssize_t got;
    while ((got = read(fd, bytes, size)) < 0 && (errno == EIO || errno == EAGAIN))
        usleep(BACKGROUND_PAUSE_US);
    return got;
}

static void *forward(void *context)
{
    Forwarder *forwarder = context;
    char bytes[64 * KIB];
    for (ssize_t got;
         !forwarder->lost && (got = read_in_foreground(forwarder->from, bytes, sizeof bytes)) > 0;)
        forwarder->lost = write_all(forwarder->to, bytes, (size_t)got) ? 0 : errno;
    close(forwarder->from == STDIN_FILENO ? forwarder->to : forwarder->from);
    return NULL;
}

/* An unnamed pipe stays out of reach for all who do not hold it, whatever its mode. */
static bool open_to_all(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 && system.f_type == PIPEFS_MAGIC && fchmod(fd, 0666) == 0;
}

/* A forwarder would read further than the tool does, so other input is passed as it is. */
static bool needs_forwarder(int stream)
{
    struct stat status;
    return !open_to_all(stream) &&
           (isatty(stream) || (stream != STDIN_FILENO && fstat(stream, &status) == 0 &&
                               (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode))));
}

/* Returns the tool's end, or -1. */
static int start_forwarder(Forwarder *forwarder, int stream)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    bool is_input = stream == STDIN_FILENO;
    open_to_all(ends[0]);
    *forwarder =
        (Forwarder){.from = is_input ? stream : ends[0], .to = is_input ? ends[1] : stream};
    errno = pthread_create(&forwarder->thread, NULL, forward, forwarder);
    forwarder->is_running = !errno;
    return forwarder->is_running ? ends[!is_input] : -1;
}

bool forwarders_start(Forwarder forwarders[3], int passed[3], Error *error)
{
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        if (stream == STDERR_FILENO && forwarders[STDOUT_FILENO].is_running &&
            are_one_file(STDOUT_FILENO, stream))
            passed[stream] = dup(passed[STDOUT_FILENO]); /* so that they keep their order */
        else
            passed[stream] = needs_forwarder(stream) ? start_forwarder(&forwarders[stream], stream)
                                                     : dup(stream);
        if (passed[stream] < 0)
            return fail(error, REASON_PROTECTION_UNAVAILABLE,
                        "cannot hand on the standard streams: %m; raise the limit on descriptors "
                        "or processes");
    }
    return true;
}

int forwarders_finish(Forwarder forwarders[3])
{
    int lost = 0;
    for (Forwarder *forwarder = &forwarders[STDOUT_FILENO]; forwarder <= &forwarders[STDERR_FILENO];
         forwarder++)
        if (forwarder->is_running && pthread_join(forwarder->thread, NULL) == 0 &&
            forwarder->lost != EPIPE)
            lost = lost ?: forwarder->lost;
    return lost;
}
