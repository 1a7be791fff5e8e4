/* One syscall that waits for the supervisor's answer: its arguments, its memory, and the answer. */
#pragma once

#include <limits.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "policy/plan/syscalls.h"

/* An answer is the syscall's result, a negated errno, or one of these. */
#define ANSWER_CONTINUE LONG_MIN    /* the kernel runs it, and reads its memory afresh */
#define ANSWER_GIVEN (LONG_MIN + 1) /* already, or later by a job */

typedef struct {
    int listener;
    uint64_t id;
    pid_t thread;
    int number;
    uint32_t architecture;
    bool is_native;
    uint64_t arguments[6];
    const Syscall *call; /* NULL for one that is not in the table */
} Notification;

/* Asks for wake-ups on the same CPU, where the kernel has them. */
void notification_prepare(int listener);
/* False where the caller has gone meanwhile. */
bool notification_receive(int listener, Notification *notification);
/* For a native syscall that waits for no answer, and whose arguments are not known. */
Notification notification_of_syscall(pid_t thread, int number);
/* Whether the thread still waits, which proves that what was read under its number was its own. */
bool notification_is_valid(const Notification *notification);

/* By the letters of the syscall's shape. A missing argument is 0. */
bool notification_has(const Notification *notification, char letter);
uint64_t notification_value(const Notification *notification, char letter);
int notification_int(const Notification *notification, char letter);
unsigned notification_flags(const Notification *notification);

/* Each returns 0 or a negated errno: -EPERM where the process cannot be inspected. */
int notification_read(const Notification *notification, uint64_t address, void *data, size_t size);
int notification_read_string(const Notification *notification, uint64_t address, char *text,
                             size_t capacity);
int notification_write(const Notification *notification, uint64_t address, const void *data,
                       size_t size);

/* False where the thread still waits for one. */
bool notification_answer(const Notification *notification, long answer);
/* Makes a copy of `fd` the syscall's result. Returns the answer that is left to give. */
long notification_answer_fd(const Notification *notification, int fd, bool close_on_exec);
/* False where the process is known to have fewer than `count` descriptors left. */
bool notification_has_room(const Notification *notification, unsigned count);
/* Gives the process a copy of `fd`, and returns its number there or a negated errno. */
int notification_add_fd(const Notification *notification, int fd, bool close_on_exec);
/* The same in the place of its descriptor `number`. Returns 0 or a negated errno. */
int notification_replace_fd(const Notification *notification, int number, int fd);

/* The answer for what a syscall of the broker's returned. */
static inline long answer_from(long result)
{
    return result < 0 ? -errno : result;
}
