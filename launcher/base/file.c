#include "base/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/cleanup.h"

#define USUAL_BYTES 1024

/* A file's size is only a first guess: a pipe has none, and a file may grow. */
bool read_to_end(Arena *arena, int fd, size_t limit, Bytes *bytes)
{
    struct stat status = {0};
    fstat(fd, &status);
    size_t capacity = status.st_size > 0 ? MIN((size_t)status.st_size, limit) + 1 : USUAL_BYTES;
    Bytes so_far = {arena_alloc(arena, capacity + 1)};
    for (ssize_t got;
         (got = TEMP_FAILURE_RETRY(read(fd, so_far.data + so_far.size, capacity - so_far.size)));) {
        if (got < 0)
            return false;
        so_far.size += (size_t)got;
        if (so_far.size > limit) {
            errno = EFBIG;
            return false;
        }
        if (so_far.size == capacity)
            so_far.data = memcpy(arena_alloc(arena, (capacity *= 2) + 1), so_far.data, so_far.size);
    }
    *bytes = so_far;
    return true;
}

bool read_file(Arena *arena, const char *path, size_t limit, Bytes *bytes)
{
    SCOPED_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return fd >= 0 && read_to_end(arena, fd, limit, bytes);
}

bool write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (put >= 0)
            done += (size_t)put;
        else if (errno != EAGAIN || poll(&(struct pollfd){fd, POLLOUT}, 1, -1) < 0)
            return false;
    }
    return true;
}

bool read_kernel_file(int folder, const char *name, char *text, size_t capacity)
{
    SCOPED_FD int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : read(fd, text, capacity - 1);
    text[got < 0 ? 0 : got] = '\0';
    return got >= 0;
}

bool write_kernel_file(int folder, const char *name, const char *format, ...)
{
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    SCOPED_FD int fd = openat(folder, name, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write_all(fd, text, strlen(text));
}

const char *line_value(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, length) == 0)
            return line + length;
    }
    return NULL;
}

uint64_t line_number(const char *text, const char *key, int base)
{
    const char *value = line_value(text, key);
    return value ? strtoull(value, NULL, base) : 0;
}

int sealed_file(const void *data, size_t size)
{
    SCOPED_FD int fd = memfd_create("reach", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || !write_all(fd, data, size) || lseek(fd, 0, SEEK_SET) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) < 0)
        return -1;
    return take_fd(&fd);
}

FdPath fd_path(int fd)
{
    FdPath path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

DIR *open_folder(int parent, const char *name)
{
    SCOPED_FD int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (folder)
        take_fd(&fd);
    return folder;
}

const struct dirent *next_entry(DIR *folder)
{
    const struct dirent *entry = readdir(folder);
    while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0))
        entry = readdir(folder);
    return entry;
}

bool make_folders(const char *path, unsigned mode)
{
    SCOPED_MEMORY char *prefix = allocated(strdup(path));
    for (char *end = prefix; *end;) {
        end = strchrnul(end + 1, '/');
        char separator = *end;
        *end = '\0';
        if (mkdir(prefix, mode) < 0 && errno != EEXIST)
            return false;
        *end = separator;
    }
    return true;
}

static bool remove_entry(int parent, const char *name)
{
    return unlinkat(parent, name, 0) == 0 || errno == ENOENT ||
           unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

/* Root can do without, and may not be the owner. */
static bool unlock_folder(int parent, const char *name)
{
    return fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) == 0 || errno == EPERM;
}

static DIR *force_open_folder(int parent, const char *name)
{
    return unlock_folder(parent, name) ? open_folder(parent, name) : NULL;
}

/* Empties a child of `top`. Its own full folders move up into `top`, under numbers from `serial`,
 * so that no depth costs more than two descriptors. */
static bool flatten(int top, const char *name, uint64_t *serial)
{
    SCOPED_FOLDER DIR *folder = force_open_folder(top, name);
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = next_entry(folder));) {
        if (remove_entry(dirfd(folder), entry->d_name))
            continue;
        char spare[32];
        do
            snprintf(spare, sizeof spare, "%" PRIu64, (*serial)++);
        while (faccessat(top, spare, F_OK, AT_SYMLINK_NOFOLLOW) == 0);
        if (!unlock_folder(dirfd(folder), entry->d_name) ||
            renameat(dirfd(folder), entry->d_name, top, spare) < 0)
            return false;
    }
    return true;
}

bool remove_tree(const char *path)
{
    SCOPED_FOLDER DIR *top = force_open_folder(AT_FDCWD, path);
    if (!top)
        return errno == ENOENT;
    uint64_t serial = 0;
    for (bool found = true; found; rewinddir(top)) {
        found = false;
        for (const struct dirent *entry; (entry = next_entry(top));) {
            found = true;
            if (!remove_entry(dirfd(top), entry->d_name) &&
                !(flatten(dirfd(top), entry->d_name, &serial) &&
                  remove_entry(dirfd(top), entry->d_name)))
                return false;
        }
    }
    return rmdir(path) == 0;
}
