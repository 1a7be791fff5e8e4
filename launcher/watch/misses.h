/* Judges what the LSM programs could only report as it was typed, as the handlers of `landlock`
 * would have. Paths are followed in the launcher's own view, since the tool may have gone. */
#pragma once

#include "base/path.h"
#include "bpf/slot.h"
#include "watch/inquiry.h"

#define ADVICE_FOREIGN "no grant can allow this: it belongs to a process outside the call"

/* Takes up all of the launcher's capabilities, or goes back to the tool's. */
void raise_privileges(const Watch *watch, bool fully);
Resolved resolve_fully(Inquiry *inquiry, const char *path);
/* ACTION_REFUSE for a syscall that is not in the table. */
Action action_of(const Inquiry *inquiry);

/* The file that the syscall means by `typed`: most that change a name follow no last symlink. */
Resolved resolve_meant(Inquiry *inquiry, const char *typed);
/* Whether the syscall needs a name that is missing, or a free one that is taken. */
bool is_in_vain(Inquiry *inquiry, const Resolved *file);

/* For REPORT_MISSED and REPORT_FAILED. */
void take_miss(Inquiry *inquiry, const Report *report, const char *typed);
