/* Judges what the LSM programs could only report as it was typed, as the handlers of `landlock`
 * would have. Paths are followed in the host's view, since the tool may have gone. */
#pragma once

#include "base/path.h"
#include "bpf/slot.h"
#include "sandbox/supervisor/handlers.h"

#define ADVICE_FOREIGN "no grant can allow this: it belongs to a process outside the call"

Resolved resolve_fully(PendingSyscall *pending, const char *path);
/* ACTION_REFUSE for a syscall that is not in the table. */
Action action_of(const PendingSyscall *pending);

/* The file that the syscall means by `typed`: most that change a name follow no last symlink. */
Resolved resolve_meant(PendingSyscall *pending, const char *typed);
/* Whether the syscall needs a name that is missing, or a free one that is taken. */
bool is_in_vain(PendingSyscall *pending, const Resolved *file);

/* For REPORT_MISSED and REPORT_FAILED. */
void take_miss(PendingSyscall *pending, const Report *report, const char *typed);
