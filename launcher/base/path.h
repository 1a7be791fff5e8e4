/* Path names: comparing, joining and resolving them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/memory.h"

enum {
    MAX_SYMLINKS = 40 /* as in the kernel */
};

/* Whether `path` is `folder` or lies beneath it: /data-old is not within /data. */
bool path_within(const char *path, const char *folder);
/* Whether `path` lies beneath `folder`, and is not that folder. */
bool path_below(const char *path, const char *folder);

static inline bool paths_overlap(const char *a, const char *b)
{
    return path_within(a, b) || path_within(b, a);
}

/* `path` where it is absolute, else `path` beneath `folder`. */
const char *path_join(Arena *arena, const char *folder, const char *path);
/* The same beneath the current folder, with no symlink resolved. NULL stays NULL. */
const char *path_absolute(Arena *arena, const char *path);
/* `start` and then the names of `rest`, less those that are empty or `.`. */
const char *path_extend(Arena *arena, const char *start, const char *rest);
const char *path_parent(Arena *arena, const char *path);
const char *path_name(const char *path);

typedef struct {
    const char *path;   /* absolute, without symlinks, `.` or `..`; a missing tail stays as typed */
    int error;          /* 0, or why the file could not be reached */
    struct stat status; /* where error is 0 */
    Strings links;      /* the symlinks on the way */
    Strings spellings;  /* the whole path as it read at each of them */
} Resolved;

/* Resolves an absolute path as far as it exists. */
Resolved path_resolve(Arena *arena, const char *path);
/* The same for `path` beneath a folder that is resolved already. */
Resolved path_resolve_in(Arena *arena, const char *folder, const char *path);
/* The same, but a symlink at the end is not followed. */
Resolved path_resolve_name(Arena *arena, const char *path);
/* Only the name, for a path that may be relative. */
const char *path_real(Arena *arena, const char *path);

/* $HOME, or NULL where that is no absolute path. */
const char *home_folder(void);
/* Whether it is /, a home folder, or one above the caller's. */
bool path_holds_home(Arena *arena, const char *folder);

static inline bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline int64_t modified_ns(const struct stat *status)
{
    return status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec;
}

/* openat2, close-on-exec, failing with ELOOP at any symlink that would have to be followed. */
int open_without_links(int folder, const char *path, int flags);
/* Whether both descriptors lead to the same file. */
bool are_one_file(int a, int b);
