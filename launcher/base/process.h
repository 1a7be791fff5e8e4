/* What /proc says of processes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/memory.h"

typedef struct {
    char text[64];
} ProcPath;

/* /proc/PID/ and what the format makes. */
ProcPath proc_path(pid_t pid, const char *format, ...) PRINTF(2);

typedef struct {
    pid_t process; /* the thread's process */
    pid_t parent;
    pid_t group;
    pid_t inner_process; /* as the innermost PID namespace numbers them */
    pid_t inner_thread;
    unsigned threads;
    mode_t umask;
    uint64_t private_bytes; /* resident or swapped, with pages shared by a fork counted in full */
    uint64_t shared_bytes;
    bool has_own_signal; /* one is pending for this very thread, and neither blocked nor ignored */
    bool has_shared_signal;
    uint64_t ignored_signals; /* by choice or by default; signal 1 is the lowest bit */
    uint64_t switches;        /* how often it has left a CPU */
    char state;
    char name[16];
} ProcessStatus;

bool process_status(pid_t thread, ProcessStatus *status);

/* The syscall that a thread sleeps in, or -1. */
typedef struct {
    int syscall;
    uint64_t arguments[6];
} Sleep;

/* False where it runs, or may not be inspected. */
bool process_sleep(pid_t thread, Sleep *sleep);

typedef LIST(pid_t) Pids;

/* The numbered entries of a folder of /proc: processes, threads or descriptors. */
Pids numbered_entries(Arena *arena, const char *folder);

/* Every process beneath `ancestor`, parents first. A snapshot: it can miss one that moves.
 * `elders`, if not NULL, lists processes older than the ancestor, which saves reading them; those
 * that have ended are taken off it. */
Pids process_descendants(Arena *arena, pid_t ancestor, Pids *elders);
/* Its controlling terminal, or 0. */
dev_t process_terminal(pid_t pid);
/* The number that the kernel gave out last, in this PID namespace. */
pid_t newest_pid(void);
bool process_descends_from(pid_t pid, pid_t ancestor);

/* Gives this process another name, and wipes its arguments and environment. */
void process_rename(const char *name);
/* Closes each descriptor from `first` on that is not among `kept`. */
void close_all_but(int first, const int *kept, size_t count);
