#include "audit/journal/write_failure.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "state/folder.h"

#define NAME "unrecorded"

bool write_failure_note(const char *state_folder, const Error *failure)
{
    SCOPED_FD int folder = open(state_folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    SCOPED_FD int file = state_open_file(folder, NAME, O_WRONLY | O_NONBLOCK);
    struct stat status;
    if (file >= 0 && fstat(file, &status) == 0 && status.st_uid == geteuid() &&
        status.st_nlink == 1 && futimens(file, NULL) == 0 && ftruncate(file, 0) == 0)
        write_all(file, failure->message, strlen(failure->message));
    return false;
}

uint64_t write_failure_read(Arena *arena, const char *state_folder, const char **message)
{
    const char *path = path_join(arena, state_folder, NAME);
    struct stat status;
    Bytes text;
    if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return 0;
    *message = read_file(arena, path, sizeof(Error), &text) ? text.data : "";
    return (uint64_t)modified_ns(&status) / 1000000;
}
