/* A glob also holds for the path as it reads at a symlink: `.env` stays denied where it is a link.
 * That catches a mistake and no attacker, who could read the link and open what it leads to. */
#pragma once

#include "bpf/misses.h"

/* What a thread's latest look-up has met. */
typedef struct {
    __u64 glob_ends;
    __u32 machine;
    __u32 withheld;
    __s32 link_count;
    const char *rests[MAXSYMLINKS]; /* what follows each link that it is within, or NULL */
} LinkTrace;

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, LinkTrace);
} trails SEC(".maps");

static __always_inline LinkTrace *own_trail(__u64 flags)
{
    return bpf_task_storage_get(&trails, bpf_get_current_task_btf(), NULL, flags);
}

/* What follows the link in the text that names it, or NULL. */
static __always_inline const char *rest_after_link(struct nameidata *lookup)
{
    const char *end = (char *)READ(lookup, last.name) + READ(lookup, last.len);
    char next[2] = {0};
    bpf_probe_read_kernel(next, 1, end);
    if (next[0])
        bpf_probe_read_kernel(next, sizeof next, end);
    return next[1] ? end + 1 : NULL;
}

static __always_inline bool is_in_typed_path(Buffers *buffers, struct nameidata *lookup)
{
    const char *typed = READ(lookup, name, name);
    long size = bpf_probe_read_kernel_str(spare_text(buffers), PATH_MAX, typed);
    return (__u64)READ(lookup, last.name) - (__u64)typed < (__u64)size;
}

typedef struct {
    Buffers *buffers;
    const LinkTrace *trail;
} RestSearch;

static long prepend_rest(__u32 round, RestSearch *all)
{
    __u64 level = round;
    barrier_var(level);
    if (level < MAXSYMLINKS && all->trail->rests[level])
        prepend_string(all->buffers, all->trail->rests[level]);
    return LOOP_ON;
}

/* All that the look-up has yet to walk. A link that ends another's text takes that one's place on
 * the kernel's stack, and so keeps what follows it. */
static __always_inline void prepend_rests(Buffers *buffers, struct nameidata *lookup,
                                          LinkTrace *trail)
{
    const char *rest = rest_after_link(lookup);
    __u64 level = READ(lookup, depth) - 1;
    barrier_var(level);
    if (!trail || level >= MAXSYMLINKS) {
        prepend_string(buffers, rest);
        return;
    }
    const char **own = &trail->rests[level];
    if (rest || is_in_typed_path(buffers, lookup))
        *own = rest;
    bpf_loop(level + 1, prepend_rest, &(RestSearch){buffers, trail}, 0);
}

/* Moves the text's bytes to its end, from the last one on, less empty names and ".". */
static long keep_byte(__u32 round, Buffers **holder)
{
    Buffers *buffers = *holder;
    Reading *reading = &buffers->reading;
    char byte = *text_at(buffers, TEXT_END - 1 - round);
    bool ends_name = byte == '/' && round;
    if (ends_name && *text_at(buffers, reading->at) == '.' &&
        *text_at(buffers, reading->at + 1) == '/')
        reading->at++;
    if (!ends_name || *text_at(buffers, reading->at) != '/')
        *text_at(buffers, --reading->at) = byte;
    return LOOP_ON;
}

static __always_inline void drop_idle_names(Buffers *buffers)
{
    if (!prepend(buffers, buffers, 0))
        return;
    __u32 length = TEXT_END - buffers->reading.at;
    buffers->reading.at = TEXT_END;
    bpf_loop(length % TEXT_END, keep_byte, &buffers, 0);
    buffers->reading.at++;
}

/* An open is refused later, at its file. The other hooks run once the look-up has ended, and could
 * not tell its trail from an older one, so their syscalls are refused here. */
static __always_inline long judge_at_link(HookContext *it, struct dentry *link)
{
    Buffers *buffers = it->buffers;
    const Finding *finding = &buffers->reading.finding;
    struct nameidata *lookup = current_lookup();
    LinkTrace *trail = own_trail(BPF_LOCAL_STORAGE_GET_F_CREATE);
    start_text(buffers);
    prepend_rests(buffers, lookup, trail);
    drop_idle_names(buffers);
    if (walk_up(it, READ(lookup, path.mnt), link))
        return 0;
    match_text(&it->slot->policy, &buffers->reading);
    if (finding->flags & MARK_PINNED) { /* it would lead past the copy that was checked */
        buffers->report.rights = RIGHT_READ;
        return report(it, REPORT_FILE, CAUSE_REPLACED);
    }
    if (finding->declared_withheld && (current_shape().traits & SYSCALL_CHANGES_PATH)) {
        buffers->report.rights = RIGHT_NAME;
        buffers->report.machine = finding->machine;
        buffers->report.glob_ends = finding->glob_ends;
        return report(it, REPORT_AT_LINK, CAUSE_LINK);
    }

    __s32 count = READ(lookup, total_link_count);
    if (!trail)
        return 0;
    if (finding->declared_withheld || count <= trail->link_count) {
        trail->glob_ends = finding->glob_ends;
        trail->machine = finding->machine;
        trail->withheld = finding->declared_withheld;
    }
    trail->link_count = count;
    return 0;
}

/* Fills in the report where it is so. */
static __always_inline bool came_by_denied_link(HookContext *it, __u32 rights)
{
    const LinkTrace *trail = it->slot->policy.has_declared_globs ? own_trail(0) : NULL;
    if (!trail || !(trail->withheld & rights) ||
        trail->link_count != READ(current_lookup(), total_link_count))
        return false;
    it->buffers->report.machine = trail->machine;
    it->buffers->report.glob_ends = trail->glob_ends;
    return true;
}

static __always_inline long follow_link(HookContext *it, struct dentry *link)
{
    if (READ(link, d_sb, s_magic) == PROC_SUPER_MAGIC && is_outside(it->slot, process_of(link)))
        return report_lookup(it);
    const Policy *policy = &it->slot->policy;
    return policy->has_declared_globs || policy->has_pinned_script ? judge_at_link(it, link) : 0;
}

SEC("lsm/inode_follow_link")
int BPF_PROG(on_follow_link, struct dentry *link)
{
    return FOR_CALL(follow_link(it, link));
}
