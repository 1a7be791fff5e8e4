#include "sandbox/supervisor/ebpf_misses.h"

#include <fcntl.h>

#include "base/strings.h"
#include "sandbox/supervisor/judge.h"
#include "sandbox/supervisor/peers.h"
#include "sandbox/supervisor/privileged.h"

enum {
    LONGEST_TICK_MS = 10 /* by which a file's time may lag */
};

Resolved resolve_fully(PendingSyscall *pending, const char *path)
{
    return privileged_resolve(pending->supervisor, &pending->arena, path, true);
}

Action action_of(const PendingSyscall *pending)
{
    return pending->notification.call ? pending->notification.call->action : ACTION_REFUSE;
}

static bool makes_name(Action action)
{
    return action == ACTION_MKDIR || action == ACTION_MKNOD || action == ACTION_SYMLINK ||
           action == ACTION_BIND;
}

static bool has_two_paths(Action action)
{
    return action == ACTION_LINK || action == ACTION_RENAME;
}

static bool reaches_socket(Action action)
{
    return action == ACTION_CONNECT || action == ACTION_SENDTO || action == ACTION_SENDMSG;
}

Resolved resolve_meant(PendingSyscall *pending, const char *typed)
{
    Action action = action_of(pending);
    bool follows = !makes_name(action) && !has_two_paths(action) && action != ACTION_REMOVE;
    return privileged_resolve(pending->supervisor, &pending->arena, typed, follows);
}

static bool lacks_folder(PendingSyscall *pending, const Resolved *file)
{
    return file->error && (file->error != ENOENT ||
                           resolve_fully(pending, path_parent(&pending->arena, file->path)).error);
}

bool is_in_vain(PendingSyscall *pending, const Resolved *file)
{
    Action action = action_of(pending);
    if (makes_name(action))
        return !file->error || lacks_folder(pending, file);
    return has_two_paths(action) ? lacks_folder(pending, file) : file->error;
}

/* The supervisor has another /proc than the tool, and none of its private folders. */
static bool is_out_of_view(const PendingSyscall *pending, const char *typed, const Resolved *file)
{
    for_each(link, file->links)
        if (path_within(*link, "/proc"))
            return true;
    return path_within(file->path, "/proc") || plan_private_grant(pending->plan, typed) ||
           plan_private_grant(pending->plan, file->path);
}

/* Returns whether it was recorded. Only a mode keeps a tool from what its caller could have had. */
static bool weigh_miss(PendingSyscall *pending, const Report *report, const Resolved *file,
                       unsigned rights)
{
    const DenyRule *on_the_way = plan_deny_on_links(pending->plan, file->spellings, rights);
    Verdict verdict = on_the_way ? (Verdict){.deny_rule = on_the_way}
                                 : plan_decide(pending->plan, file->path, rights);
    if (verdict.is_allowed && report->error)
        return false;
    Peer peer = {PROTOCOL_UNIX, .path = file->path};
    if (action_of(pending) == ACTION_BIND && !verdict.is_allowed)
        report_refusal(
            pending,
            (Attempt){OPERATION_LISTEN, file->path, .deny_rule = verdict.deny_rule, .peer = &peer},
            LAYER_EBPF);
    else
        report_kept_out(pending, file->path, rights, verdict, LAYER_EBPF);
    return true;
}

static void take_missed_peer(PendingSyscall *pending, const char *name, const DenyRule *deny_rule)
{
    Peer peer = {PROTOCOL_UNIX, .path = name};
    if (deny_rule ||
        !(endpoint_for(pending->plan->connects, &peer) || is_own_peer(pending->supervisor, &peer)))
        refuse_peer(pending, &peer, deny_rule, LAYER_EBPF);
}

/* A server of the call's own may not listen yet, or may have gone. */
static bool is_own_socket_file(const PendingSyscall *pending, const Resolved *file)
{
    return plan_decide(pending->plan, file->path, RIGHT_SOCKET).is_allowed &&
           (uint64_t)modified_ns(&file->status) / 1000000 + LONGEST_TICK_MS >=
               pending->supervisor->sandbox->ebpf->slot->taken_ms;
}

static bool is_program(mode_t mode)
{
    return S_ISREG(mode) && (mode & (S_IXUSR | S_IXGRP | S_IXOTH));
}

static unsigned rights_missed(Action action, int flags)
{
    if (action == ACTION_OPEN || action == ACTION_OPEN_HOW)
        return flags & O_PATH ? 0 : content_rights(flags) | (flags & O_CREAT ? RIGHT_NAME : 0U);
    return action == ACTION_EXEC       ? RIGHT_EXEC
           : action == ACTION_TRUNCATE ? RIGHT_WRITE
           : action == ACTION_BIND     ? RIGHT_SOCKET
           : reaches_socket(action)    ? RIGHT_READ
                                       : RIGHT_NAME;
}

static void take_missed_file(PendingSyscall *pending, const Report *report, const Resolved *file,
                             int flags)
{
    Action action = action_of(pending);
    unsigned rights = rights_missed(action, flags);
    bool opens = action == ACTION_OPEN || action == ACTION_OPEN_HOW;
    mode_t type = file->error ? 0 : file->status.st_mode;
    if ((opens && (flags & O_CREAT) ? lacks_folder(pending, file) : is_in_vain(pending, file)) ||
        (action == ACTION_EXEC && !is_program(type)))
        return;
    if (reaches_socket(action)) {
        if (S_ISSOCK(type) && !is_own_socket_file(pending, file))
            take_missed_peer(pending, file->path,
                             plan_deny_at(pending->plan, file->path, RIGHT_READ));
        return;
    }
    if (opens && type)
        rights =
            S_ISDIR(type) && (flags & O_TMPFILE) != O_TMPFILE ? RIGHT_LIST : content_rights(flags);
    if (action == ACTION_REMOVE && S_ISDIR(type) != ((flags & AT_REMOVEDIR) != 0))
        return;
    weigh_miss(pending, report, file,
               action == ACTION_REMOVE && S_ISSOCK(type) ? RIGHT_SOCKET : rights);
}

/* Both ends must be the tool's to change, and the first that is not is recorded. */
static void take_missed_pair(PendingSyscall *pending, const Report *report, const char *both,
                             int flags)
{
    const char *second = both + strlen(both) + 1 - report->second_length;
    const char *first = arena_slice(&pending->arena, both, (size_t)(second - both) - 1);
    bool links = action_of(pending) == ACTION_LINK;
    Resolved from =
        (links && (flags & AT_SYMLINK_FOLLOW) ? resolve_fully : resolve_meant)(pending, first);
    Resolved to = resolve_meant(pending, second);
    bool sees_from = !is_out_of_view(pending, first, &from);
    bool sees_to = !is_out_of_view(pending, second, &to);
    bool needs_free_name = links || (flags & RENAME_NOREPLACE);
    /* A program that meets EXDEV copies instead, and may have removed what was its own. */
    bool is_source_own = !sees_from || plan_decide(pending->plan, from.path, RIGHT_NAME).is_allowed;
    if ((from.error && !is_source_own) ||
        (sees_to && (to.error ? lacks_folder(pending, &to) : needs_free_name)))
        return;
    if (!(sees_from && weigh_miss(pending, report, &from, RIGHT_NAME)) && sees_to)
        weigh_miss(pending, report, &to, RIGHT_NAME);
}

void take_miss(PendingSyscall *pending, const Report *report, const char *typed)
{
    if (!pending->notification.call)
        return;
    int flags = (int)(report->number | pending->notification.call->implied_flags);
    unsigned rights = rights_missed(action_of(pending), flags);
    if (*typed == '@') {
        take_missed_peer(pending, typed, NULL);
    } else if (report->second_length) {
        if (report->second_length < strlen(typed))
            take_missed_pair(pending, report, typed, flags);
    } else if (rights && !report->error && names_outside_process(pending, typed)) {
        report_refusal(pending, (Attempt){operation_for(rights), typed, .advice = ADVICE_FOREIGN},
                       LAYER_EBPF);
    } else if (rights) {
        Resolved file = resolve_meant(pending, typed);
        if (!is_out_of_view(pending, typed, &file))
            take_missed_file(pending, report, &file, flags);
    }
}
