/* Mounts that show one file in the place of another. Each is false, with errno, on failure. */
#pragma once

#include "policy/plan/plan.h"

typedef struct {
    const char *path;
    int fd;
} HostFile;
typedef LIST(HostFile) HostFiles;

bool bind_over(const char *from, const char *to);
/* Both close the file. The first makes its path, in a tmpfs that hides the host's. */
bool show_through(const HostFile *file);
bool cover_with(const HostFile *copy);

/* For where no broker opens files. Makes a copy of each pinned file, for cover_with(); and if
 * asked, covers all in /proc that is neither granted nor a process's own. */
bool mounts_cover_host(Arena *arena, const Plan *plan, bool covers_proc, HostFiles *copies);
