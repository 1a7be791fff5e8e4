/* Scope cleanup: a variable marked here is released when it goes out of scope. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Keeps errno, so that a caller can still report why its callee failed. */
static inline void close_fd(int *fd)
{
    if (*fd >= 0) {
        int saved = errno;
        close(*fd);
        errno = saved;
    }
    *fd = -1;
}

/* Moves a descriptor to a new owner. */
static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

static inline void replace_fd(int *fd, int next)
{
    close_fd(fd);
    *fd = next;
}

static inline void free_memory(void *pointer)
{
    free(*(void **)pointer);
}

static inline void close_stream(FILE **stream)
{
    if (*stream)
        fclose(*stream);
}

static inline void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

#define SCOPED(release) __attribute__((cleanup(release), unused)) /* or clang calls it so */
#define SCOPED_FD SCOPED(close_fd)
#define SCOPED_MEMORY SCOPED(free_memory)
#define SCOPED_STREAM SCOPED(close_stream)
#define SCOPED_FOLDER SCOPED(close_folder)
