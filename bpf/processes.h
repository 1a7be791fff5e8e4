/* The hooks for signals and tracing, which may reach only the call's own processes. */
#pragma once

#include "bpf/report.h"

static __always_inline long judge_signal(HookContext *it, struct task_struct *target, int signal)
{
    if (cgroup_of_task(target) == it->slot->cgroup)
        return 0;
    /* The tool's process group holds the launcher too, and a signal to all of it is no attempt. */
    if (current_syscall() == SYSCALL_NUMBERS.kill && (int)first_argument() == 0)
        return -EPERM;
    __u32 level = it->slot->pid_level;
    it->buffers->report.number = pid_of(target, level + 1) ?: pid_of(target, level);
    it->buffers->report.signal = signal;
    report(it, REPORT_SIGNAL, CAUSE_PLAN);
    return -EPERM;
}

/* /proc asks in passing whether it may show more, and that is no attempt. */
static __always_inline long judge_trace(HookContext *it, struct task_struct *other, bool is_attempt)
{
    if (cgroup_of_task(other) == it->slot->cgroup)
        return 0;
    if (is_attempt)
        report(it, REPORT_SYSCALL, CAUSE_FOREIGN);
    return -EPERM;
}

/* With credentials, a driver sends it for some other process. */
SEC("lsm/task_kill")
int BPF_PROG(on_signal, struct task_struct *target, void *details, int signal, void *credentials)
{
    if (is_passed(credentials))
        return 0;
    return FOR_CALL(judge_signal(it, target, signal));
}

SEC("lsm/ptrace_access_check")
int BPF_PROG(on_trace, struct task_struct *target, unsigned mode)
{
    return FOR_CALL(judge_trace(it, target, mode & PTRACE_MODE_ATTACH));
}

SEC("lsm/ptrace_traceme")
int BPF_PROG(on_trace_me, struct task_struct *parent)
{
    return FOR_CALL(judge_trace(it, parent, true));
}

/* So that a launcher can free a killed one's slot without finding its cgroup. */
SEC("tp_btf/cgroup_notify_populated")
int BPF_PROG(on_population, struct cgroup *cgroup, const char *path, int is_populated)
{
    Slot *slot = slot_in(READ(cgroup, kn, id));
    if (slot)
        slot->is_deserted = !is_populated;
    return 0;
}
