/* Finds the file that a path means to the tool, and holds it by descriptor. What is judged and what
 * the broker then acts on are thereby the same file. */
#pragma once

#include "sandbox/supervisor/handlers.h"

enum {
    LOOKUP_FOLLOW = 1 << 0, /* a symlink at the end */
    LOOKUP_NAME = 1 << 1,   /* the syscall is about the last name itself, even before a slash */
    LOOKUP_EMPTY = 1 << 2,  /* an empty path means the descriptor */
    LOOKUP_FILE = 1 << 3,   /* where the file exists, its `folder` and `name` are not wanted */
};

typedef struct {
    int folder; /* the tool's descriptor, or AT_FDCWD */
    const char *path;
    unsigned flags;
    uint64_t resolve; /* openat2's */
} Lookup;

typedef struct {
    int fd;     /* O_PATH; -1 where the last name is free */
    int folder; /* that holds `name`; -1 where the path ends in no name of its own */
    const char *name;
    bool ends_in_slash;
    struct stat status; /* of the file, or else of the folder */
    const char *path;   /* as the plan names it */
    Strings links;      /* the path as it read at each symlink, where the plan has a use for that */
    bool is_nameless;   /* a pipe, a socket or a memfd */
    bool came_by_fd;    /* through /proc/PID/fd */
    bool is_redirected; /* so that the kernel would find another file */
    bool is_foreign;    /* in /proc, of a process outside the call or of another /proc */
} Found;

#define NOT_FOUND ((Found){.fd = -1, .folder = -1})

/* Returns 0 or a negated errno. A free last name is no error. */
int lookup_path(PendingSyscall *pending, Lookup lookup, Found *found);
void found_close(Found *found);

/* The folder that a relative path starts from, as an O_PATH descriptor; or a negated errno. */
int lookup_start(const PendingSyscall *pending, int folder);
/* Where the broker leads the path instead, or NULL. */
const char *lookup_redirect(PendingSyscall *pending, Lookup lookup);
