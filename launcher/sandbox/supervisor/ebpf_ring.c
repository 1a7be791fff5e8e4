#include "sandbox/supervisor/ebpf_ring.h"

#include <bpf/libbpf.h>

#include "sandbox/supervisor/ebpf_reports.h"
#include "sandbox/supervisor/privileged.h"

enum {
    MOST_AT_ONCE = 256,
    MOST_IN_THE_RINGS = (RING_BYTES + SPARE_BYTES) / sizeof(Report),
};

static Slot *slot_of(const Ring *ring)
{
    return ring->supervisor->sandbox->ebpf->slot;
}

static void settle(Ring *ring, const Report *report, ReportOutcome taken)
{
    Slot *slot = slot_of(ring);
    uint64_t settled = taken != OUTCOME_REPEAT;
    /* It was no attempt this time. It may be one at the next, which must be heard. */
    if (report->tally < MAX_TALLIES && taken == OUTCOME_IGNORED) {
        Tally *tally = &slot->tallies[report->tally];
        settled += __atomic_exchange_n(&tally->repeats, 0, __ATOMIC_SEQ_CST);
        tally->digest = 0;
    }
    __atomic_fetch_sub(backlog_count(slot, report->cause != CAUSE_NONE), settled, __ATOMIC_SEQ_CST);
}

static int take_report(void *context, void *data, size_t size)
{
    Ring *ring = context;
    Supervisor *supervisor = ring->supervisor;
    const Report *report = data;
    if (size < sizeof *report || report->cgroup != slot_of(ring)->cgroup ||
        size - sizeof *report < (size_t)report->exe_length + report->second_length)
        return 0;
    settle(ring, report, reports_take(supervisor, report, size - sizeof *report));
    if (report->is_held && !supervisor->must_end && !supervisor->summary.has_ending && report->pid)
        kill((pid_t)report->pid, SIGCONT);
    return --ring->budget ? 0 : -EAGAIN;
}

bool ring_open(Ring *ring, Supervisor *supervisor, Error *error)
{
    const EbpfSlot *ebpf = supervisor->sandbox->ebpf;
    *ring = (Ring){supervisor, .spare = -1};
    if (!ebpf->slot)
        return true;
    libbpf_set_print(NULL);
    ring->buffer = ring_buffer__new(ebpf->ring, take_report, ring, NULL);
    if (!ring->buffer)
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "audit: cannot read the ring of the ebpf enforcer: %m; raise the limits on "
                    "memory and descriptors");
    ring_read(ring); /* nothing is this call's yet */
    return true;
}

int ring_fd(const Ring *ring)
{
    return ring->buffer ? ring_buffer__epoll_fd(ring->buffer) : -1;
}

/* It is read after the call's own, which has the earlier reports. */
static bool add_spare(Ring *ring)
{
    ring->spare = privileged_spare_ring(ring->supervisor);
    if (ring->spare >= 0 && ring_buffer__add(ring->buffer, ring->spare, take_report, ring) < 0)
        close_fd(&ring->spare);
    return ring->spare >= 0;
}

static void read_up_to(Ring *ring, unsigned budget)
{
    const Slot *slot = slot_of(ring);
    ring->budget = budget;
    ring_buffer__consume(ring->buffer);
    if ((slot->spare && ring->spare < 0 && !add_spare(ring)) ||
        (slot->policy.stops_at_refusal && slot->lost_refusals))
        ring->supervisor->must_end = true;
}

void ring_read(Ring *ring)
{
    if (ring->buffer)
        read_up_to(ring, MOST_AT_ONCE);
}

bool ring_holds_by(const Ring *ring, int signal)
{
    return signal == SIGSTOP && ring->buffer && slot_of(ring)->has_held;
}

/* A tally that is cleared has its attempt reported anew. */
void ring_report_all(Ring *ring)
{
    if (!ring->buffer)
        return;
    ring_read(ring);
    read_up_to(ring, MOST_IN_THE_RINGS);
    Summary *summary = &ring->supervisor->summary;
    Slot *slot = slot_of(ring);
    for (unsigned i = 0; i < MAX_TALLIES; i++) {
        Tally *tally = &slot->tallies[i];
        if (!tally->digest && !tally->repeats)
            continue;
        tally->digest = 0;
        uint64_t repeats = __atomic_exchange_n(&tally->repeats, 0, __ATOMIC_SEQ_CST);
        if (repeats)
            message_send(ring->supervisor->sandbox->launcher,
                         &(Message){MESSAGE_REPEATS, .repeats = {i + 1, repeats}});
    }
    summary->lost_refusals = __atomic_exchange_n(&slot->lost_refusals, 0, __ATOMIC_SEQ_CST) +
                             (slot->spare && ring->spare < 0);
    summary->lost_accesses = __atomic_exchange_n(&slot->lost_accesses, 0, __ATOMIC_SEQ_CST);
    summary->has_acted |= slot->has_acted;
    if (slot->filled_scratch)
        summary->limit = REASON_SCRATCH_LIMIT;
}

void ring_close(Ring *ring)
{
    if (!ring->buffer)
        return;
    ring_report_all(ring);
    ring_buffer__free(ring->buffer);
    close_fd(&ring->spare);
    ring->buffer = NULL;
}
