/* A call's place with the LSM programs: a slot for its policy, and a ring for its reports. Both are
 * ready beforehand, so that a launch makes no map and waits for no RCU grace period. */
#pragma once

#include "bpf/slot.h"
#include "sandbox/ebpf/pins.h"
#include "sandbox/ebpf/policy.h"

typedef struct {
    Pins pins;
    Slot *slot; /* mapped; NULL where the call is not on ebpf */
    __u32 index;
    int lock;
    int calls;
    int ring;
    GlobRules *glob_rules;
} EbpfSlot;

#define NO_EBPF_SLOT ((EbpfSlot){NO_PINS, .lock = -1, .calls = -1, .ring = -1})

/* With the pins open: takes a slot, and puts the plan in it. */
bool slot_take(EbpfSlot *ebpf, const Plan *plan, Error *error);
/* From here on the programs judge each process of the cgroup. */
bool slot_admit(EbpfSlot *ebpf, int cgroup, Error *error);
/* Closes the pins too. The cgroup stays bound to the slot until it has gone. */
void slot_release(EbpfSlot *ebpf);
/* For a cgroup that has gone. */
void slots_forget(__u64 cgroup);
/* The spare ring that the call of this cgroup has borrowed, or -1. */
int slots_spare_ring(__u64 cgroup);

/* Frees the slots of killed launchers in a generation, and returns how many are still in use. */
unsigned slots_sweep(int generation);
/* What the programs reported of a call whose launcher was killed, and the journal lacks. Zeros for
 * one that was not on ebpf. */
Backlog slots_backlog(const char *id);
