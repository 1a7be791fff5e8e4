/* The maps, and how a hook finds the call that its process belongs to. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/match.h"
#include "bpf/slot.h"

enum {
    SHARED_BUFFERS = 256, /* the loader adds one for each CPU */
    OWN_BUFFERS = 4, /* of each slot, for when other calls' preempted hooks hold all of those */
    FIRST_SHARED_BUFFERS = SLOT_COUNT * OWN_BUFFERS,
    TEXT_END = TEXT_BYTES / 2,
    NO_CALL = -1,
};

/* Room for one hook's work, which the stack is too small for. A buffer for each CPU would not do:
 * a hook can be preempted by another. */
typedef struct {
    __u64 is_taken;
    __u64 digest;
    __u64 control_at;
    __u64 arguments[8]; /* of the syscall, as a SyscallShape counts them */
    Report report;
    Finding first; /* of the two paths of a rename */
    IpPeer peer;
    IpPeer own;
    __u64 found; /* by a loop that searches */
    /* A walk from a file up to the root. */
    struct mount *mount;
    struct dentry *dentry;
    __u32 cause;
    __u32 is_in_proc;
    __u32 is_foreign;
    __u32 limit; /* the text may grow back to here */
    Reading reading;
} Buffers;

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, SLOT_COUNT);
    __type(key, __u64);   /* a cgroup */
    __type(value, __u32); /* its slot and ring */
} calls SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, SLOT_COUNT);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, SLOT_BYTES);
} slots SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, SLOT_COUNT + SPARE_COUNT);
    __type(key, __u32);
    __array(
        values, struct {
            __uint(type, BPF_MAP_TYPE_RINGBUF);
            __uint(max_entries, RING_BYTES);
        });
} rings SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, FIRST_SHARED_BUFFERS + SHARED_BUFFERS);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(Buffers));
} buffer_sets SEC(".maps");

const volatile SyscallNumbers SYSCALL_NUMBERS;
const volatile __u32 BUFFERS_LOADED;

/* One hook's work for one call. */
typedef struct {
    __u32 index;
    __u32 buffers_index;
    Slot *slot;
    Buffers *buffers;
} HookContext;

/* All that a process of no call pays. */
static __always_inline long call_in(__u64 cgroup)
{
    const __u32 *index = bpf_map_lookup_elem(&calls, &cgroup);
    return index ? (long)*index : NO_CALL;
}

/* For what needs no buffers. NULL where the cgroup is no call's. */
static __always_inline Slot *slot_in(__u64 cgroup)
{
    __u32 index = call_in(cgroup);
    return index < SLOT_COUNT ? bpf_map_lookup_elem(&slots, &index) : NULL;
}

typedef struct {
    __u32 slot_index;
    __u32 taken;
} BufferSearch;

static long try_buffers(__u32 round, BufferSearch *search)
{
    __u32 shared = BUFFERS_LOADED - FIRST_SHARED_BUFFERS;
    __u32 index = round < shared
                      ? FIRST_SHARED_BUFFERS + (bpf_get_smp_processor_id() + round) % shared
                      : search->slot_index * OWN_BUFFERS + round - shared;
    Buffers *buffers = bpf_map_lookup_elem(&buffer_sets, &index);
    if (!buffers || __sync_val_compare_and_swap(&buffers->is_taken, 0, 1))
        return LOOP_ON;
    search->taken = index;
    return LOOP_DONE;
}

/* False where the call has no policy or no buffers are free; the caller then refuses. */
static __always_inline bool case_open(HookContext *it, __u32 index, __u64 cgroup)
{
    BufferSearch search = {index, BUFFERS_LOADED};
    it->index = index;
    it->slot = bpf_map_lookup_elem(&slots, &index);
    if (!it->slot || it->slot->cgroup != cgroup)
        return false;
    bpf_loop(BUFFERS_LOADED - FIRST_SHARED_BUFFERS + OWN_BUFFERS, try_buffers, &search, 0);
    it->buffers_index = search.taken;
    it->buffers = bpf_map_lookup_elem(&buffer_sets, &search.taken);
    if (!it->buffers) {
        __sync_fetch_and_add(&it->slot->lost_refusals, 1);
        return false;
    }
    it->buffers->report = (Report){0};
    it->buffers->reading.at = it->buffers->reading.end = TEXT_END;
    return true;
}

static __always_inline void case_close(HookContext *it)
{
    __sync_lock_test_and_set(&it->buffers->is_taken, 0);
}

/* What a hook returns: `answer`, which may use the open Case `it`, for a process of the call in
 * `cgroup`; and 0 where there is no such call. The last line is for the verifier. */
#define FOR_CALL_IN(cgroup, answer)                                                                \
    ({                                                                                             \
        __u64 own_ = (cgroup);                                                                     \
        long result_ = 0, index_ = call_in(own_);                                                  \
        HookContext open_, *it = &open_;                                                           \
        if (index_ != NO_CALL && case_open(it, index_, own_)) {                                    \
            result_ = (answer);                                                                    \
            case_close(it);                                                                        \
        } else if (index_ != NO_CALL) {                                                            \
            result_ = -EACCES;                                                                     \
        }                                                                                          \
        barrier_var(result_);                                                                      \
        result_ > 0 || result_ < -PROOF_ERRNO ? -EACCES : result_;                                 \
    })

#define FOR_CALL(answer) FOR_CALL_IN(bpf_get_current_cgroup_id(), answer)
