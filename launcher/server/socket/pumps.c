#include "server/socket/pumps.h"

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

static void *run_pump(void *context)
{
    Pump *pump = context;
    char bytes[64 * KIB];
    for (ssize_t got;
         !pump->lost && (got = read_in_foreground(pump->from, bytes, sizeof bytes)) > 0;)
        pump->lost = write_all(pump->to, bytes, (size_t)got) ? 0 : errno;
    close(pump->from == STDIN_FILENO ? pump->to : pump->from);
    return NULL;
}

/* An unnamed pipe stays out of reach for all who do not hold it, whatever its mode. */
static bool open_to_all(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 && system.f_type == PIPEFS_MAGIC && fchmod(fd, 0666) == 0;
}

/* A pump would read further than the tool does, so other input is lent as it is. */
static bool needs_pump(int stream)
{
    struct stat status;
    return !open_to_all(stream) &&
           (isatty(stream) || (stream != STDIN_FILENO && fstat(stream, &status) == 0 &&
                               (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode))));
}

/* Returns the tool's end, or -1. */
static int start_pump(Pump *pump, int stream)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    bool is_input = stream == STDIN_FILENO;
    open_to_all(ends[0]);
    *pump = (Pump){.from = is_input ? stream : ends[0], .to = is_input ? ends[1] : stream};
    errno = pthread_create(&pump->thread, NULL, run_pump, pump);
    pump->is_running = !errno;
    return pump->is_running ? ends[!is_input] : -1;
}

bool pumps_start(Pump pumps[3], int lent[3], Error *error)
{
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        if (stream == STDERR_FILENO && pumps[STDOUT_FILENO].is_running &&
            are_one_file(STDOUT_FILENO, stream))
            lent[stream] = dup(lent[STDOUT_FILENO]); /* so that they keep their order */
        else
            lent[stream] = needs_pump(stream) ? start_pump(&pumps[stream], stream) : dup(stream);
        if (lent[stream] < 0)
            return fail(error, REASON_PROTECTION_UNAVAILABLE,
                        "cannot hand on the standard streams: %m; raise the limit on descriptors "
                        "or processes");
    }
    return true;
}

int pumps_finish(Pump pumps[3])
{
    int lost = 0;
    for (Pump *pump = &pumps[STDOUT_FILENO]; pump <= &pumps[STDERR_FILENO]; pump++)
        if (pump->is_running && pthread_join(pump->thread, NULL) == 0 && pump->lost != EPIPE)
            lost = lost ?: pump->lost;
    return lost;
}
