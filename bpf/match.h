/* What a policy says of a path or an address: policy/plan/decide.c, for the kernel. It touches no
 * kernel structure, so a unit test runs both on the same input. Whoever includes it supplies
 * bpf_loop. */
#pragma once

#include <stdbool.h>

#include "bpf/policy.h"

enum {
    TEXT_BYTES = 16384, /* a power of two, so that a mask bounds an index */
    TEXT_MASK = TEXT_BYTES - 1,
    LOOP_ON = 0,
    LOOP_DONE = 1,
    LONGEST_LOOP = 1 << 20,
};

typedef struct {
    __u32 granted;
    __u32 withheld;
    __u32 flags;             /* of the marks, less those that do not hold here */
    __u32 zones;             /* the rooted patterns for any depth that it lies under */
    __u32 is_on_the_way;     /* a folder or symlink here decides what a deny rule covers */
    __u32 declared_withheld; /* by the last `deny` or `read_only` glob that matches, */
    __u32 machine;           /* which these two name */
    __u64 glob_ends;
} Finding;

/* A loop's state lies here and not on the stack, so that the verifier sees each round alike. */
typedef struct {
    __u32 at; /* the text is text[at] up to text[end] */
    __u32 end;
    __u32 cursor;
    __u32 node;
    __u32 machines;
    __u32 private_granted;
    __u32 shows_through;
    __u32 is_done;
    __u32 roots[MAX_MACHINES]; /* where each machine starts to read */
    __u64 state;
    __u64 ends;
    Finding finding;
    char text[TEXT_BYTES];
} Reading;

typedef struct {
    const Policy *policy;
    Reading *reading;
    const Machine *machine;
} Match;

static void take_mark(Reading *reading, const Mark *mark)
{
    Finding *finding = &reading->finding;
    bool is_last = reading->cursor == reading->end;
    if ((finding->flags & MARK_PRIVATE) &&
        (mark->flags & (MARK_OF_HOST | MARK_PRIVATE)) == MARK_OF_HOST)
        reading->shows_through = true;
    finding->granted |= is_last ? mark->of_host.here : mark->of_host.below;
    reading->private_granted |= is_last ? mark->of_private.here : mark->of_private.below;
    finding->withheld |= mark->withheld;
    finding->flags |= is_last ? mark->flags : mark->flags & MARKS_INHERITED;
    reading->machines |= mark->machines;
}

static long note_root(__u32 index, Match *match)
{
    Reading *reading = match->reading;
    if (!(reading->machines >> index & 1))
        reading->roots[index % MAX_MACHINES] = reading->cursor;
    return LOOP_ON;
}

/* Each round takes one byte, or goes on to the next node that might. */
static long descend(__u32 round, Match *match)
{
    (void)round;
    Reading *reading = match->reading;
    const PathNode *node = &match->policy->nodes[reading->node % MAX_NODES];
    reading->is_done = !reading->node || reading->cursor == reading->end;
    if (reading->is_done)
        return LOOP_DONE;
    if (node->byte != (__u8)reading->text[reading->cursor & TEXT_MASK]) {
        reading->node = node->sibling;
        return LOOP_ON;
    }
    reading->cursor++;
    reading->node = node->child;
    const Mark *mark = &match->policy->marks[node->mark % MAX_MARKS];
    if (mark->machines)
        bpf_loop(MAX_MACHINES, note_root, match, 0);
    take_mark(reading, mark);
    return LOOP_ON;
}

static long feed_machine(__u32 round, Match *match)
{
    (void)round;
    Reading *reading = match->reading;
    const Machine *machine = match->machine;
    __u8 byte = (__u8)reading->text[reading->cursor++ & TEXT_MASK];
    __u64 before = reading->state;
    reading->state = before << 1 & machine->takes[byte];
    if (byte != '/') {
        reading->state |= before & machine->stars;
        return LOOP_ON;
    }
    if (machine->spans_folders)
        reading->state |= before & machine->stars;
    if (machine->is_exact)
        reading->ends = 0;
    if (!(before & machine->exceptions))
        reading->ends |= before & machine->ends;
    if (machine->at_any_depth && reading->cursor != reading->end)
        reading->state |= machine->starts;
    return LOOP_ON;
}

static long run_machine(__u32 index, Match *match)
{
    Reading *reading = match->reading;
    Finding *finding = &reading->finding;
    const Machine *machine = &match->policy->machines[index % MAX_MACHINES];
    if (!(reading->machines >> index & 1))
        return reading->machines >> index ? LOOP_ON : LOOP_DONE;
    if (machine->withheld && !machine->has_root && !(finding->flags & MARK_OF_MANIFEST))
        return LOOP_ON;
    reading->cursor = reading->roots[index % MAX_MACHINES];
    reading->state = reading->cursor == reading->end ? 0 : machine->starts;
    reading->ends = 0;
    bpf_loop((reading->end - reading->cursor) & TEXT_MASK, feed_machine,
             &(Match){match->policy, reading, machine}, 0);

    if (!machine->withheld) {
        finding->flags |= reading->ends ? MARK_WATCHED : 0;
        return LOOP_ON;
    }
    finding->zones |= (__u32)(machine->at_any_depth && machine->has_root) << index;
    finding->is_on_the_way |= reading->state != 0; /* a glob has taken the last slash */
    if (!reading->ends)
        return LOOP_ON;
    finding->withheld |= machine->withheld;
    if (machine->is_declared && !(finding->declared_withheld & RIGHT_READ)) {
        finding->declared_withheld = machine->withheld;
        finding->machine = index;
        finding->glob_ends = reading->ends;
    }
    return LOOP_ON;
}

/* Fills in `reading->finding` for the text. */
static void match_text(const Policy *policy, Reading *reading)
{
    Match match = {policy, reading};
    Finding *finding = &reading->finding;
    *finding = (Finding){0};
    reading->cursor = reading->at;
    reading->node = policy->nodes[0].child;
    reading->machines = reading->private_granted = reading->shows_through = reading->is_done = 0;
    bpf_loop(LONGEST_LOOP, descend, &match, 0);
    if (!reading->is_done) {
        *finding = (Finding){.withheld = RIGHTS_ALL};
        return;
    }
    if (reading->machines)
        bpf_loop(MAX_MACHINES, run_machine, &match, 0);

    if (reading->shows_through)
        finding->flags &= ~(__u32)MARK_PRIVATE;
    if (finding->flags & MARK_PRIVATE)
        *finding = (Finding){
            reading->private_granted, .flags = finding->flags & ~(__u32)MARK_WATCHED,
            .zones = finding->zones, .is_on_the_way = finding->flags & MARK_LEADS_TO_SHOWN};
    else
        finding->is_on_the_way |= finding->flags & MARK_LEADS_TO_DENIED;
}

static inline bool finding_allows(const Finding *finding, __u32 rights)
{
    return (finding->granted & ~finding->withheld & rights) == rights;
}

/* Whether what lies beneath a folder is under the same rules at both paths. */
static inline bool findings_keep_rules(const Finding *from, const Finding *to)
{
    return !((from->flags ^ to->flags) & MARK_PRIVATE) && from->zones == to->zones;
}

typedef struct {
    __u32 address[4];
    __u32 port;
    __u32 kinds; /* one protocol and one family */
    __u32 uses;  /* of the ranges that cover it */
} IpPeer;

typedef struct {
    const Policy *policy;
    IpPeer *peer;
} RangeMatch;

static long try_range(__u32 index, RangeMatch *match)
{
    const Range *range = &match->policy->ranges[index % MAX_RANGES];
    IpPeer *peer = match->peer;
    __u32 difference = peer->kinds & ~(__u32)range->kinds;
    for (int i = 0; i < 4; i++)
        difference |= (peer->address[i] ^ range->address[i]) & range->mask[i];
    if (!difference && peer->port >= range->first_port && peer->port <= range->last_port)
        peer->uses |= range->use;
    return LOOP_ON;
}

/* Fills in `peer->uses`. */
static inline void match_peer(const Policy *policy, IpPeer *peer)
{
    peer->uses = 0;
    bpf_loop(policy->range_count, try_range, &(RangeMatch){policy, peer}, 0);
}
