#include "sandbox/ebpf/slots.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/path.h"
#include "sandbox/host/cgroup.h"

#define ALL_SLOTS_BYTES ((size_t)SLOT_COUNT * SLOT_BYTES)

static int lock_slot(int generation, __u32 index)
{
    char name[16];
    snprintf(name, sizeof name, "%u", index);
    SCOPED_FD int lock = openat(generation, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0 ? take_fd(&lock) : -1;
}

static bool forget(int calls, __u64 cgroup)
{
    return bpf_map_delete_elem(calls, &cgroup) == 0 || errno == ENOENT;
}

/* Without its entry a process would be free, so the entry goes only after the last of them. Finding
 * the cgroup takes CAP_DAC_READ_SEARCH and a view of it, and the `slot`, where there is one, can
 * tell without. No tool starts once its launcher has gone. */
static bool unbind(int calls, __u64 cgroup, const Slot *slot)
{
    return (cgroup_remove_by_id(cgroup) ||
            (slot && slot->cgroup == cgroup && (slot->is_deserted || !slot->has_started))) &&
           forget(calls, cgroup);
}

static const Slot *slot_at(const Slot *slots, size_t index)
{
    return (const Slot *)((const char *)slots + index * SLOT_BYTES);
}

static void unmap_slots(const Slot **slots)
{
    if (*slots)
        munmap((void *)*slots, ALL_SLOTS_BYTES);
}

/* NULL for another generation than this build's, whose slots may have another form. */
static const Slot *map_slots(int generation)
{
    SCOPED_FD int own = open(PINS, O_PATH | O_CLOEXEC);
    replace_fd(&own, openat(own, GENERATION, O_PATH | O_CLOEXEC));
    SCOPED_FD int map = are_one_file(own, generation) ? pins_get(generation, "slots") : -1;
    const Slot *slots = mmap(NULL, ALL_SLOTS_BYTES, PROT_READ, MAP_SHARED, map, 0);
    return slots == MAP_FAILED ? NULL : slots;
}

/* It needs nothing but the folders and `calls`, and so serves every generation. */
unsigned slots_sweep(int generation)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_FD int calls = pins_get(generation, "calls");
    SCOPED(unmap_slots) const Slot *slots = map_slots(generation);
    LIST(__u64) cgroups = {0};
    for (__u64 cgroup;
         calls >= 0 && cgroups.count < UINT16_MAX &&
         bpf_map_get_next_key(calls, cgroups.count ? &cgroups.items[cgroups.count - 1] : NULL,
                              &cgroup) == 0;)
        list_add(&arena, &cgroups, cgroup);
    unsigned in_use = 0;
    for_each(cgroup, cgroups) {
        __u32 index;
        if (bpf_map_lookup_elem(calls, cgroup, &index) < 0)
            continue;
        SCOPED_FD int lock = lock_slot(generation, index);
        in_use += lock < 0 || !unbind(calls, *cgroup, slots ? slot_at(slots, index) : NULL);
    }
    return in_use;
}

Backlog slots_backlog(const char *id)
{
    SCOPED(pins_close) Pins pins = NO_PINS;
    if (!pins_open(&pins))
        return (Backlog){0};
    slots_sweep(pins.folder); /* which frees the ring that it may have borrowed */
    SCOPED(unmap_slots) const Slot *slots = map_slots(pins.folder);
    for (size_t i = 0; slots && i < (size_t)SLOT_COUNT * MAX_BACKLOGS; i++) {
        Backlog backlog = slot_at(slots, i / MAX_BACKLOGS)->backlogs[i % MAX_BACKLOGS];
        if (strncmp(backlog.call, id, sizeof backlog.call) == 0)
            return backlog;
    }
    return (Backlog){0};
}

static Backlog *own_backlog(Slot *slot)
{
    return &slot->backlogs[slot->own_backlog % MAX_BACKLOGS];
}

static void open_backlog(Slot *slot, const char *id)
{
    slot->own_backlog += *own_backlog(slot)->call != '\0';
    *own_backlog(slot) = (Backlog){0};
    snprintf(own_backlog(slot)->call, sizeof own_backlog(slot)->call, "%s", id);
}

static void let_go(EbpfSlot *ebpf)
{
    if (ebpf->slot)
        munmap(ebpf->slot, SLOT_BYTES);
    ebpf->slot = NULL;
    close_fd(&ebpf->lock);
}

static bool map_slot(EbpfSlot *ebpf, int slots)
{
    Slot *slot = mmap(NULL, SLOT_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, slots,
                      (off_t)ebpf->index * SLOT_BYTES);
    ebpf->slot = slot == MAP_FAILED ? NULL : slot;
    return ebpf->slot;
}

static bool cannot_use(Error *error)
{
    return fail(error, REASON_PROTECTION_UNAVAILABLE,
                "cannot use the maps under " PINS ": %m; let the launcher use bpf, or renew them "
                "with `reach bpf unload`");
}

/* A supervisor can write in its slot, so only the map says whose it is. */
static bool is_bound(const EbpfSlot *ebpf)
{
    __u32 index;
    return ebpf->slot->cgroup && (bpf_map_lookup_elem(ebpf->calls, &ebpf->slot->cgroup, &index) < 0
                                      ? errno != ENOENT
                                      : index == ebpf->index);
}

/* A slot that is bound and not locked is that of a call which has yet to be cleared away. */
static bool claim(EbpfSlot *ebpf, Error *error)
{
    int generation = ebpf->pins.folder;
    SCOPED_FD int slots = pins_get(generation, "slots");
    if (slots < 0 || (ebpf->calls = pins_get(generation, "calls")) < 0)
        return cannot_use(error);
    for (ebpf->index = 0; ebpf->index < SLOT_COUNT; ebpf->index++) {
        if ((ebpf->lock = lock_slot(generation, ebpf->index)) < 0 && errno == EWOULDBLOCK)
            continue;
        if (ebpf->lock < 0 || !map_slot(ebpf, slots))
            return cannot_use(error);
        if (!is_bound(ebpf))
            return true;
        if (unbind(ebpf->calls, ebpf->slot->cgroup, ebpf->slot)) {
            slots_sweep(generation); /* launchers are seldom killed one at a time */
            return true;
        }
        let_go(ebpf);
    }
    return fail(error, REASON_PROTECTION_UNAVAILABLE,
                "the ebpf enforcer already holds its %d calls; wait for one to end, or use "
                "--enforcer landlock or auto",
                SLOT_COUNT);
}

bool slot_take(EbpfSlot *ebpf, const Plan *plan, Error *error)
{
    if (!claim(ebpf, error))
        return false;
    Slot *slot = ebpf->slot;
    memset(slot, 0, offsetof(Slot, own_backlog));
    slot->taken_ms = realtime_ms();
    open_backlog(slot, plan->id);
    ebpf->ring = pins_get(ebpf->lock, "ring");
    ebpf->glob_rules = allocate(sizeof(GlobRules));
    if (ebpf->ring < 0 || getrandom(&slot->seed, sizeof slot->seed, 0) < 0)
        return cannot_use(error);
    return policy_compile(plan, &slot->policy, ebpf->glob_rules, error);
}

bool slot_admit(EbpfSlot *ebpf, int cgroup, Error *error)
{
    struct stat status;
    if (cgroup < 0 || fstat(cgroup, &status) < 0)
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "the ebpf enforcer lacks a cgroup v2 for the call; make the launcher's own "
                    "writable, or name one with --cgroup");
    __u64 id = ebpf->slot->cgroup = status.st_ino;
    return bpf_map_update_elem(ebpf->calls, &id, &ebpf->index, BPF_NOEXIST) == 0 ||
           cannot_use(error);
}

static int open_map(const char *name)
{
    SCOPED_FD int generation = open(PINS, O_PATH | O_CLOEXEC);
    replace_fd(&generation, openat(generation, GENERATION, O_PATH | O_CLOEXEC));
    return pins_get(generation, name);
}

void slots_forget(__u64 cgroup)
{
    SCOPED_FD int calls = open_map("calls");
    forget(calls, cgroup);
}

int slots_spare_ring(__u64 cgroup)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_FD int map = open_map("borrowers");
    for (__u32 spare = 0; spare < SPARE_COUNT; spare++) {
        __u64 borrower;
        if (bpf_map_lookup_elem(map, &spare, &borrower) == 0 && borrower == cgroup)
            return open_map(pins_ring_name(&arena, SLOT_COUNT + spare));
    }
    return -1;
}

void slot_release(EbpfSlot *ebpf)
{
    if (ebpf->slot)
        *own_backlog(ebpf->slot)->call = '\0';
    let_go(ebpf);
    free(ebpf->glob_rules);
    ebpf->glob_rules = NULL;
    close_fd(&ebpf->ring);
    close_fd(&ebpf->calls);
    pins_close(&ebpf->pins);
}
