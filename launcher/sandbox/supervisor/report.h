/* Tells the launcher what the handlers refuse, or are to note. */
#pragma once

#include "sandbox/supervisor/state.h"

/* The program that made the syscall, or "". */
const char *exe_of(PendingSyscall *pending);
/* NULL for a number that has none. */
const char *known_name(PendingSyscall *pending);
const char *syscall_name(PendingSyscall *pending);

/* Records a refusal as a violation or a probe, and returns whether it is a probe. */
bool report_refusal(PendingSyscall *pending, Attempt attempt, const char *layer);
void report_access(PendingSyscall *pending, Attempt attempt, const char *layer, int line);
/* Refuses the syscall as such with `error`, which it returns negated. */
long refuse_syscall(PendingSyscall *pending, int error, const char *advice);
long excuse_syscall(PendingSyscall *pending, int error, const char *reason);
/* Passes on what notification_read returned, and records a process that cannot be read. */
int check_read(PendingSyscall *pending, int fault);
