/* The hooks for Unix sockets, which see the very socket that a name has led to. */
#pragma once

#include "bpf/abstract.h"
#include "bpf/report.h"

static __noinline void name_abstract(Buffers *buffers, const char *address, __u64 size)
{
    __u64 length = size > FAMILY_BYTES ? size - FAMILY_BYTES : 0;
    barrier_var(length);
    length &= NAME_MAX;
    bpf_probe_read_kernel(spare_text(buffers), length, address + FAMILY_BYTES);
    start_text(buffers);
    prepend_abstract(buffers, length);
}

static __always_inline void look_up_abstract(HookContext *it, struct unix_address *address)
{
    name_abstract(it->buffers, (char *)address + FIELD_AT(struct unix_address, name),
                  READ(address, len));
    match_text(&it->slot->policy, &it->buffers->reading);
}

/* A connect that finds nobody at a name of the call's own is no attempt. */
static __always_inline long note_bound(HookContext *it, const char *address, int size)
{
    char first = 1;
    bpf_probe_read_kernel(&first, 1, address + FAMILY_BYTES);
    if (first || size <= (int)FAMILY_BYTES)
        return 0;
    name_abstract(it->buffers, address, size);
    return report(it, REPORT_BOUND, CAUSE_NONE);
}

static __always_inline bool may_connect(const Finding *finding)
{
    return (finding->flags & (MARK_CONNECT | MARK_GUARDED)) == MARK_CONNECT &&
           !(finding->withheld & RIGHT_READ);
}

typedef struct {
    HookContext *it;
    struct dentry *dentry;
} SocketFile;

/* The kernel keeps a socket's path as its server sees it, which may be in another namespace. So the
 * file is named by way of each of the tool's mounts that holds a declared socket. */
static long try_anchor(__u32 index, SocketFile *file)
{
    HookContext *it = file->it;
    struct vfsmount *mount = (struct vfsmount *)it->slot->anchors[index % MAX_ANCHORS];
    if (!mount)
        return LOOP_DONE;
    it->buffers->found =
        !look_up(it, mount, file->dentry) && may_connect(&it->buffers->reading.finding);
    return it->buffers->found ? LOOP_DONE : LOOP_ON;
}

static __always_inline long judge_local(HookContext *it, struct unix_sock *other)
{
    const Finding *finding = &it->buffers->reading.finding;
    SocketFile file = {it, READ(other, path.dentry)};
    if (cgroup_of_socket((struct sock *)other) == it->slot->cgroup)
        return 0;
    it->buffers->found = false;
    if (file.dentry) {
        bpf_loop(MAX_ANCHORS, try_anchor, &file, 0);
        if (!it->buffers->found)
            look_up(it, READ(other, path.mnt), file.dentry);
    } else {
        look_up_abstract(it, READ(other, addr));
        it->buffers->found = may_connect(finding);
    }
    if (!it->buffers->found)
        return report(it, REPORT_UNIX, CAUSE_PLAN);
    it->slot->has_acted = true;
    return finding->flags & MARK_WATCHED_PEER ? report(it, REPORT_UNIX, CAUSE_NONE) : 0;
}

static __always_inline long judge_visit(HookContext *it, struct unix_sock *other)
{
    look_up_abstract(it, READ(other, addr));
    if (!(it->buffers->reading.finding.flags & MARK_LISTEN))
        return -ECONNREFUSED;
    it->slot->has_acted = true;
    return 0;
}

/* Abstract names are the whole host's. One that a call has bound without declaring it is for its
 * own processes, and everybody else finds nobody there. */
static __always_inline long guard_abstract(struct unix_sock *other)
{
    if (READ(other, path.dentry) || !READ(other, addr))
        return 0;
    __u64 owner = cgroup_of_socket((struct sock *)other);
    return owner == bpf_get_current_cgroup_id() ? 0 : FOR_CALL_IN(owner, judge_visit(it, other));
}

SEC("lsm/unix_stream_connect")
int BPF_PROG(on_local_stream, struct sock *sock, struct unix_sock *other)
{
    return FOR_CALL(judge_local(it, other)) ?: guard_abstract(other);
}

/* Each datagram comes here, but a connected peer has been judged, or came from the caller. */
SEC("lsm/unix_may_send")
int BPF_PROG(on_local_datagram, struct socket *socket, struct socket *receiver)
{
    struct unix_sock *own = (struct unix_sock *)READ(socket, sk);
    struct unix_sock *other = (struct unix_sock *)READ(receiver, sk);
    if ((struct unix_sock *)READ(own, peer) == other)
        return 0;
    return FOR_CALL(judge_local(it, other)) ?: guard_abstract(other);
}
