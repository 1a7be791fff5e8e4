/* Tells the supervisor of a refusal or a watched access, through the call's own ring. */
#pragma once

#include "bpf/typed.h"

#define MIXER 0x9e3779b97f4a7c15ULL

enum {
    TALLY_TRIES = 8,
    TALLIES_OF_A_KIND = MAX_TALLIES / 2,
};

/* Whether a refusal of the open that a thread is in has been reported. */
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, __u32);
} refused_opens SEC(".maps");

/* Returns what it was before. */
static __always_inline bool mark_open_refused(bool is_refused)
{
    __u32 *mark = bpf_task_storage_get(&refused_opens, bpf_get_current_task_btf(), NULL,
                                       is_refused ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
    return mark && __sync_lock_test_and_set(mark, is_refused);
}

static long mix_byte(__u32 offset, HookContext *it)
{
    Buffers *buffers = it->buffers;
    __u64 digest =
        (buffers->digest ^ (__u8)*text_at(buffers, buffers->reading.cursor + offset)) * MIXER;
    buffers->digest = digest ^ digest >> 29;
    return LOOP_ON;
}

/* Leaves in `found` whether the report is a repeat, and has been counted. Accesses have tallies of
 * their own, so that they crowd out no refusal. */
static long try_tally(__u32 round, HookContext *it)
{
    Buffers *buffers = it->buffers;
    __u64 digest = buffers->digest | 1;
    __u64 index = ((digest >> 32) + round) % TALLIES_OF_A_KIND +
                  (buffers->report.cause == CAUSE_NONE ? TALLIES_OF_A_KIND : 0);
    barrier_var(index);
    Tally *tally = &it->slot->tallies[index % MAX_TALLIES];
    __u64 holder = __sync_val_compare_and_swap(&tally->digest, 0, digest);
    if (holder && holder != digest)
        return LOOP_ON;
    if (holder)
        __sync_fetch_and_add(&tally->repeats, 1);
    buffers->found = holder;
    buffers->report.tally = index;
    return LOOP_DONE;
}

static __always_inline void put_header(Buffers *buffers)
{
    bpf_probe_read_kernel(text_at(buffers, buffers->reading.at), sizeof(Report), &buffers->report);
}

static __always_inline bool is_repeat(HookContext *it)
{
    Buffers *buffers = it->buffers;
    put_header(buffers);
    buffers->reading.cursor = buffers->reading.at + offsetof(Report, glob_ends);
    buffers->digest = it->slot->seed;
    bpf_loop((TEXT_END - buffers->reading.cursor) % TEXT_END, mix_byte, it, 0);
    buffers->found = false;
    buffers->report.tally = NO_TALLY;
    bpf_loop(TALLY_TRIES, try_tally, it, 0);
    return buffers->found;
}

/* The cgroup that has borrowed each spare ring. The ring is free once that is no call's. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, SPARE_COUNT);
    __type(key, __u32);
    __type(value, __u64);
} borrowers SEC(".maps");

static long try_spare(__u32 round, HookContext *it)
{
    __u32 index = round;
    __u64 *borrower = bpf_map_lookup_elem(&borrowers, &index);
    if (!borrower)
        return LOOP_DONE;
    __u64 own = it->slot->cgroup, last = *borrower;
    if (last != own && call_in(last) == NO_CALL)
        __sync_val_compare_and_swap(borrower, last, own);
    if (*(volatile __u64 *)borrower != own)
        return LOOP_ON;
    __sync_val_compare_and_swap(&it->slot->spare, 0, SLOT_COUNT + round);
    return LOOP_DONE;
}

/* A call whose own ring fills up borrows a spare one, and this report still goes through its own to
 * say so. Where there is none, or that fills up too, each process that reports is held until the
 * supervisor has caught up. The reserve is for those reports, and reads get only half of it. */
static __always_inline bool put_in_ring(HookContext *it, bool is_refusal)
{
    Buffers *buffers = it->buffers;
    Slot *slot = it->slot;
    __u32 spare = slot->spare, index = spare ?: it->index;
    void *ring = bpf_map_lookup_elem(&rings, &index);
    if (!ring)
        return false;
    __u64 room =
        bpf_ringbuf_query(ring, BPF_RB_RING_SIZE) - bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
    __u64 reserve = spare ? SPARE_BYTES / 8 : RING_BYTES / 2;
    if (room < reserve && !spare)
        bpf_loop(SPARE_COUNT, try_spare, it, 0);
    if (room < reserve / 2 && !is_refusal && !(buffers->report.rights & RIGHTS_CHANGE))
        return false;

    /* Under `on_violation: kill`, only the supervisor can tell a probe from a violation. */
    bool may_be_fatal = is_refusal && slot->policy.stops_at_refusal;
    buffers->report.is_held = may_be_fatal || (room < reserve && slot->spare == spare);
    if (buffers->report.is_held) {
        slot->has_held = true;
        bpf_send_signal(SIGSTOP);
    }
    put_header(buffers);
    __u64 size = TEXT_END - buffers->reading.at;
    barrier_var(size);
    if (bpf_ringbuf_output(ring, text_at(buffers, buffers->reading.at), size % TEXT_END, 0) == 0)
        return true;
    if (buffers->report.is_held)
        bpf_send_signal(may_be_fatal ? SIGKILL : SIGCONT);
    return false;
}

/* Sends the report in the buffers, with its text as the target. It is a global function, which
 * the verifier checks once for a program and not at each use, and so it takes numbers. */
__noinline int send_report(__u32 index, __u32 buffers_index)
{
    HookContext found = {index, buffers_index, bpf_map_lookup_elem(&slots, &index),
                         bpf_map_lookup_elem(&buffer_sets, &buffers_index)};
    HookContext *it = &found;
    Buffers *buffers = it->buffers;
    if (!it->slot || !buffers)
        return 0;
    struct task_struct *task = current_task();
    struct file *exe = READ(task, mm, exe_file);
    __u32 target_at = buffers->reading.at;
    start_text(buffers);
    walk_up(it, READ(exe, f_path.mnt), READ(exe, f_path.dentry));
    buffers->report.exe_length = target_at - buffers->reading.at;
    buffers->report.syscall = current_syscall();
    buffers->report.pid = pid_of(task, it->slot->pid_level);
    buffers->report.cgroup = it->slot->cgroup;
    buffers->reading.at -= sizeof(Report);

    bool is_refusal = buffers->report.cause != CAUSE_NONE;
    if (is_refusal && current_lookup() && (current_shape().traits & SYSCALL_OPENS))
        mark_open_refused(true);
    __sync_fetch_and_add(backlog_count(it->slot, is_refusal), 1);
    if (!is_repeat(it) && !put_in_ring(it, is_refusal))
        __sync_fetch_and_add(is_refusal ? &it->slot->lost_refusals : &it->slot->lost_accesses, 1);
    return 0;
}

/* Reports it, and returns what the hook is to: -EACCES, or 0 for CAUSE_NONE. */
static __always_inline long report(HookContext *it, ReportKind kind, Cause cause)
{
    it->buffers->report.kind = kind;
    it->buffers->report.cause = cause;
    send_report(it->index, it->buffers_index);
    return cause == CAUSE_NONE ? 0 : -EACCES;
}
