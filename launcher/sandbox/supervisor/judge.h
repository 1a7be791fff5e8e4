/* Asks the plan about a file that a syscall names, and records a refusal. */
#pragma once

#include "sandbox/supervisor/lookup.h"

typedef enum {
    RULING_REFUSED,
    RULING_CONTINUE, /* Landlock will check the same again */
    RULING_BROKER,
} Ruling;

/* Reads the syscall's first file, or its second, from its arguments. Returns 0 or the answer. */
int read_lookup(PendingSyscall *pending, bool is_second, unsigned flags, Lookup *lookup);
/* Returns 0 or the answer. `rights` only names the operation, should the way there be refused. */
int find(PendingSyscall *pending, Lookup lookup, unsigned rights, Found *found);
/* Both, for a syscall whose flags are AT_ flags, and whose file must exist. */
int find_existing(PendingSyscall *pending, unsigned rights, Found *found);

/* The same as plan_decide, with what only the open file can tell. */
Verdict weigh(PendingSyscall *pending, const Found *found, unsigned rights);
Ruling judge(PendingSyscall *pending, const Found *found, unsigned rights);
/* Records the refusal, and returns -EACCES. `deny_rule` and `advice` may be NULL. */
long refuse_file(PendingSyscall *pending, const Found *found, unsigned rights,
                 const DenyRule *deny_rule, const char *advice);
/* Records an attempt that only a mode has stopped, where the tool's caller would have got through.
 */
void report_kept_out(PendingSyscall *pending, const char *path, unsigned rights, Verdict verdict,
                     const char *layer);
/* Whether it is a path in /proc, under the number of a process outside the call. */
bool names_outside_process(const PendingSyscall *pending, const char *path);
/* databases.c: the same as refuse_to_sqlite, for a change of a side file's owner or mode. */
bool refuse_change_to_sqlite(PendingSyscall *pending, const Found *found);
/* Refuses a mode that would leave a set-ID program behind. Returns 0 or the answer. */
long check_mode(PendingSyscall *pending, const Found *found, mode_t mode);
