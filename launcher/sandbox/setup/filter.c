#include "sandbox/setup/filter.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Once the supervisor has begun to act for a syscall, only a fatal signal may interrupt it, or a
 * restarted call would act twice. */
#define FLAGS (SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)

#define NO_SECCOMP                                                                                 \
    "syscalls: cannot load the seccomp filter: %m; Reach needs Linux 6.1 or later, with seccomp"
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
    if (sandbox_uses_ebpf(sandbox))
        return plan->vets_git_settings ? FILTER_EBPF_BUT_RENAMES : FILTER_EBPF;
    if (plan->layout == LAYOUT_SHARED && plan->declared.has_private_tmp)
        return FILTER_REDIRECTING;
    if (sandbox->shows_groups)
        return sandbox_hides_reads(sandbox) ? FILTER_READING_GROUPS : FILTER_GROUPS;
    return sandbox_hides_reads(sandbox) ? FILTER_READING : FILTER_PLAIN;
}

/* A filter's jumps are relative, so steps can go in front of it. Another ABI's syscall goes to the
 * supervisor whatever its number. */
static struct sock_fprog also_notifying(Arena *arena, struct sock_fprog usual, unsigned number)
{
    const struct sock_filter front[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
    };
    size_t size = usual.len * sizeof *usual.filter;
    struct sock_filter *steps = arena_alloc(arena, sizeof front + size);
    memcpy(mempcpy(steps, front, sizeof front), usual.filter, size);
    return (struct sock_fprog){(unsigned short)(COUNT(front) + usual.len), steps};
}

/* Under eBPF the supervisor sees a connect only to lead it to the guard, or to its name server. A
 * tool that reaches its endpoints by itself does not wait for the supervisor. */
struct sock_fprog filter_for(const Sandbox *sandbox)
{
    struct sock_fprog filter = FILTERS[sandbox->plan->declared.level][kind_for(sandbox)];
    if (sandbox_uses_ebpf(sandbox) && (sandbox->guard >= 0 || !sandbox->plan->connects.count))
        filter = also_notifying(sandbox->arena, filter, SYS_connect);
    return sandbox->guard < 0 ? filter : also_notifying(sandbox->arena, filter, SYS_getpeername);
}

static bool jumps(const struct sock_filter *step, uint32_t held)
{
    return BPF_OP(step->code) == BPF_JEQ   ? held == step->k
           : BPF_OP(step->code) == BPF_JGT ? held > step->k
                                           : held >= step->k;
}

uint32_t filter_answer(const struct sock_fprog *filter, const struct seccomp_data *asked)
{
    uint32_t held = 0;
    for (const struct sock_filter *step = filter->filter; step < filter->filter + filter->len;
         step++)
        switch (step->code) {
        case BPF_RET | BPF_K:
            return step->k;
        case BPF_LD | BPF_W | BPF_ABS:
            memcpy(&held, (const char *)asked + step->k, sizeof held);
            break;
        case BPF_ALU | BPF_AND | BPF_K:
            held &= step->k;
            break;
        case BPF_JMP | BPF_JA:
            step += step->k;
            break;
        case BPF_JMP | BPF_JEQ | BPF_K:
        case BPF_JMP | BPF_JGT | BPF_K:
        case BPF_JMP | BPF_JGE | BPF_K:
            step += jumps(step, held) ? step->jt : step->jf;
            break;
        default:
            return SECCOMP_RET_KILL_PROCESS;
        }
    return SECCOMP_RET_KILL_PROCESS;
}

int filter_load(const Sandbox *sandbox, Error *error)
{
    int listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, FLAGS, &sandbox->filter);
    if (listener < 0 && errno == EBUSY)
        error_set(error, REASON_PROTECTION_UNAVAILABLE, 0, NESTED);
    else if (listener < 0)
        error_set(error, REASON_PROTECTION_UNAVAILABLE, 0, NO_SECCOMP);
    return listener;
}

bool filter_confine_self(const struct sock_fprog *filter, Error *error)
{
    return (prctl(PR_SET_DUMPABLE, 0) == 0 &&
            syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, filter) == 0) ||
           fail(error, REASON_PROTECTION_UNAVAILABLE, NO_SECCOMP);
}
