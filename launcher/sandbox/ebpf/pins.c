#include "sandbox/ebpf/pins.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "bpf/slot.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

enum {
    MOUNT_TRIES = 200,
    MOUNT_PAUSE_US = 10000,
};

static bool is_mounted(void)
{
    struct statfs system;
    return statfs(BPF_MOUNT, &system) == 0 && system.f_type == BPF_FS_MAGIC;
}

/* Where the mount is open to all, anybody could have made the folder. */
static int open_top(void)
{
    SCOPED_FD int top = open(PINS, FOLDER_FLAGS);
    struct stat status;
    if (top < 0 || fstat(top, &status) < 0)
        return -1;
    errno = EPERM;
    return status.st_uid == geteuid() && !(status.st_mode & (S_IRWXG | S_IRWXO)) ? take_fd(&top)
                                                                                 : -1;
}

const char *pins_link_name(Arena *arena, int number)
{
    return arena_format(arena, "link-%d", number);
}

const char *pins_ring_name(Arena *arena, unsigned index)
{
    return arena_format(arena, index < SLOT_COUNT ? "%u/ring" : "spare-%u", index);
}

bool pins_open(Pins *pins)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_FD int top = open_top();
    pins->folder = top < 0 ? -1 : openat(top, GENERATION, FOLDER_FLAGS);
    bool is_whole = pins->folder >= 0 && TEMP_FAILURE_RETRY(flock(pins->folder, LOCK_SH)) == 0;
    for (int i = 0; i < LINK_COUNT; i++) {
        pins->links[i] =
            is_whole ? openat(pins->folder, pins_link_name(&arena, i), O_PATH | O_CLOEXEC) : -1;
        is_whole = pins->links[i] >= 0;
    }
    if (!is_whole)
        pins_close(pins);
    return is_whole;
}

void pins_close(Pins *pins)
{
    for (int i = 0; i < LINK_COUNT && pins->folder >= 0; i++)
        close_fd(&pins->links[i]);
    close_fd(&pins->folder);
}

int pins_get(int folder, const char *name)
{
    SCOPED(arena_free) Arena arena = {0};
    int fd = bpf_obj_get(arena_format(&arena, "%s/%s", fd_path(folder).text, name));
    return fd < 0 ? -1 : fd;
}

bool pins_put(int folder, const char *name, int fd)
{
    SCOPED(arena_free) Arena arena = {0};
    return bpf_obj_pin(fd, arena_format(&arena, "%s/%s", fd_path(folder).text, name)) == 0;
}

/* A second mount would hide the first one's programs for good. Anybody can take this lock, so the
 * wait for it is bounded. */
static bool mount_once(void)
{
    SCOPED_FD int lock = open(BPF_MOUNT "/..", FOLDER_FLAGS);
    for (int i = 0; i < MOUNT_TRIES && !is_mounted() && flock(lock, LOCK_EX | LOCK_NB) < 0; i++)
        usleep(MOUNT_PAUSE_US);
    return is_mounted() ||
           mount("bpf", BPF_MOUNT, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=700") == 0;
}

int pins_lock(bool makes, Error *error)
{
    bool is_there = !makes || (mount_once() && (mkdir(PINS, S_IRWXU) == 0 || errno == EEXIST));
    SCOPED_FD int top = is_there ? open_top() : -1;
    if (top >= 0 && TEMP_FAILURE_RETRY(flock(top, LOCK_EX)) == 0)
        return take_fd(&top);
    int cause = errno;
    error_set(error, REASON_PROTECTION_UNAVAILABLE, 0,
              "cannot use " PINS ": %m; run as root, mount a writable bpf file system on " BPF_MOUNT
              ", and remove that folder unless it is root's alone");
    errno = cause;
    return -1;
}
