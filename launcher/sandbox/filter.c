#include "sandbox/filter.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Once the supervisor has begun to act for a syscall, only a fatal signal may interrupt it, or a
 * restarted call would act twice. */
#define FLAGS (SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)

#define NESTED                                                                                     \
    "audit: this process already runs under a seccomp listener, such as another Reach call's, "    \
    "and a process can have only one; the outer sandbox still holds, so run the command "          \
    "directly, or start reach-exec outside it"

/* With no filter the kernel answers EFAULT, and an outer supervisor EBUSY. */
bool filter_check_not_nested(Error *error)
{
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, FLAGS, NULL) >= 0 || errno != EBUSY ||
           fail(error, REASON_PROTECTION_UNAVAILABLE, NESTED);
}

static FilterKind kind_for(const Sandbox *sandbox)
{
    const Plan *plan = sandbox->plan;
    if (sandbox_is_hooked(sandbox))
        return FILTER_HOOKED;
    if (plan->layout == LAYOUT_SHARED && plan->tool->sandbox.private_tmp.value)
        return FILTER_REDIRECTING;
    return sandbox_hides_reads(sandbox) ? FILTER_READING : FILTER_PLAIN;
}

int filter_load(const Sandbox *sandbox, Error *error)
{
    const struct sock_fprog *filter = &FILTERS[sandbox->plan->tool->level.value][kind_for(sandbox)];
    int listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, FLAGS, filter);
    if (listener < 0 && errno == EBUSY)
        error_set(error, REASON_PROTECTION_UNAVAILABLE, 0, NESTED);
    else if (listener < 0)
        error_set(error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "syscalls: cannot load the seccomp filter: %m; Reach needs Linux 6.1 or later, "
                  "with seccomp");
    return listener;
}
