#include "watch/misses.h"

#include <fcntl.h>

#include "base/text.h"
#include "host/privileges.h"
#include "watch/judge.h"
#include "watch/peers.h"

enum {
    LONGEST_TICK_MS = 10 /* by which a file's time may lag */
};

void raise_privileges(const Watch *watch, bool fully)
{
    if (!privileges_raise(watch->sandbox->plan, fully) && !fully)
        _exit(EXIT_REACH_FAILED); /* and the keeper ends the tool */
}

Resolved resolve_fully(Inquiry *inquiry, const char *path)
{
    raise_privileges(inquiry->watch, true);
    Resolved file = path_resolve(&inquiry->arena, path);
    raise_privileges(inquiry->watch, false);
    return file;
}

Action action_of(const Inquiry *inquiry)
{
    return inquiry->notice.call ? inquiry->notice.call->action : ACTION_REFUSE;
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

Resolved resolve_meant(Inquiry *inquiry, const char *typed)
{
    Arena *arena = &inquiry->arena;
    Action action = action_of(inquiry);
    if (!makes_name(action) && !has_two_paths(action) && action != ACTION_REMOVE)
        return resolve_fully(inquiry, typed);
    size_t length = strlen(typed);
    while (length > 1 && typed[length - 1] == '/')
        length--;
    typed = arena_slice(arena, typed, length);
    Resolved file = resolve_fully(inquiry, path_parent(arena, typed));
    file.path = path_join(arena, file.path, path_name(typed));
    for_each(spelling, file.spellings)
        *spelling = path_join(arena, *spelling, path_name(typed));
    raise_privileges(inquiry->watch, true);
    file.error = lstat(file.path, &file.status) < 0 ? errno : 0;
    raise_privileges(inquiry->watch, false);
    return file;
}

static bool lacks_folder(Inquiry *inquiry, const Resolved *file)
{
    return file->error && (file->error != ENOENT ||
                           resolve_fully(inquiry, path_parent(&inquiry->arena, file->path)).error);
}

bool is_in_vain(Inquiry *inquiry, const Resolved *file)
{
    Action action = action_of(inquiry);
    if (makes_name(action))
        return !file->error || lacks_folder(inquiry, file);
    return has_two_paths(action) ? lacks_folder(inquiry, file) : file->error;
}

/* The launcher has another /proc than the tool, and none of its private folders. */
static bool is_out_of_view(const Inquiry *inquiry, const char *typed, const Resolved *file)
{
    for_each(link, file->links)
        if (path_within(*link, "/proc"))
            return true;
    return path_within(file->path, "/proc") || plan_private_grant(inquiry->plan, typed) ||
           plan_private_grant(inquiry->plan, file->path);
}

/* Returns whether it was recorded. Only a mode keeps a tool from what its caller could have had. */
static bool weigh_miss(Inquiry *inquiry, const Report *report, const Resolved *file,
                       unsigned rights)
{
    const Fence *on_the_way = plan_fence_on_links(inquiry->plan, file->spellings, rights);
    Verdict verdict = on_the_way ? (Verdict){.fence = on_the_way}
                                 : plan_decide(inquiry->plan, file->path, rights);
    if (verdict.is_allowed && report->error)
        return false;
    Peer peer = {PROTOCOL_UNIX, .path = file->path};
    if (action_of(inquiry) == ACTION_BIND && !verdict.is_allowed)
        report_refusal(
            inquiry, (Attempt){OPERATION_LISTEN, file->path, .fence = verdict.fence, .peer = &peer},
            LAYER_EBPF);
    else
        report_kept_out(inquiry, file->path, rights, verdict, LAYER_EBPF);
    return true;
}

static void take_missed_peer(Inquiry *inquiry, const char *name, const Fence *fence)
{
    Peer peer = {PROTOCOL_UNIX, .path = name};
    if (fence ||
        !(endpoint_for(inquiry->plan->connects, &peer) || is_own_peer(inquiry->watch, &peer)))
        refuse_peer(inquiry, &peer, fence, LAYER_EBPF);
}

/* A server of the call's own may not listen yet, or may have gone. */
static bool is_own_socket_file(const Inquiry *inquiry, const Resolved *file)
{
    return plan_decide(inquiry->plan, file->path, RIGHT_SOCKET).is_allowed &&
           (uint64_t)modified_ns(&file->status) / 1000000 + LONGEST_TICK_MS >=
               inquiry->watch->sandbox->hooks->slot->taken_ms;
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

static void take_missed_file(Inquiry *inquiry, const Report *report, const Resolved *file,
                             int flags)
{
    Action action = action_of(inquiry);
    unsigned rights = rights_missed(action, flags);
    bool opens = action == ACTION_OPEN || action == ACTION_OPEN_HOW;
    mode_t type = file->error ? 0 : file->status.st_mode;
    if ((opens && (flags & O_CREAT) ? lacks_folder(inquiry, file) : is_in_vain(inquiry, file)) ||
        (action == ACTION_EXEC && !is_program(type)))
        return;
    if (reaches_socket(action)) {
        if (S_ISSOCK(type) && !is_own_socket_file(inquiry, file))
            take_missed_peer(inquiry, file->path,
                             plan_fence_at(inquiry->plan, file->path, RIGHT_READ));
        return;
    }
    if (opens && type)
        rights =
            S_ISDIR(type) && (flags & O_TMPFILE) != O_TMPFILE ? RIGHT_LIST : content_rights(flags);
    if (action == ACTION_REMOVE && S_ISDIR(type) != ((flags & AT_REMOVEDIR) != 0))
        return;
    weigh_miss(inquiry, report, file,
               action == ACTION_REMOVE && S_ISSOCK(type) ? RIGHT_SOCKET : rights);
}

/* Both ends must be the tool's to change, and the first that is not is recorded. */
static void take_missed_pair(Inquiry *inquiry, const Report *report, const char *both, int flags)
{
    const char *second = both + strlen(both) + 1 - report->second_length;
    const char *first = arena_slice(&inquiry->arena, both, (size_t)(second - both) - 1);
    bool links = action_of(inquiry) == ACTION_LINK;
    Resolved from =
        (links && (flags & AT_SYMLINK_FOLLOW) ? resolve_fully : resolve_meant)(inquiry, first);
    Resolved to = resolve_meant(inquiry, second);
    bool sees_from = !is_out_of_view(inquiry, first, &from);
    bool sees_to = !is_out_of_view(inquiry, second, &to);
    bool needs_free_name = links || (flags & RENAME_NOREPLACE);
    /* A program that meets EXDEV copies instead, and may have removed what was its own. */
    bool is_source_own = !sees_from || plan_decide(inquiry->plan, from.path, RIGHT_NAME).is_allowed;
    if ((from.error && !is_source_own) ||
        (sees_to && (to.error ? lacks_folder(inquiry, &to) : needs_free_name)))
        return;
    if (!(sees_from && weigh_miss(inquiry, report, &from, RIGHT_NAME)) && sees_to)
        weigh_miss(inquiry, report, &to, RIGHT_NAME);
}

void take_miss(Inquiry *inquiry, const Report *report, const char *typed)
{
    if (!inquiry->notice.call)
        return;
    int flags = (int)(report->number | inquiry->notice.call->implied_flags);
    unsigned rights = rights_missed(action_of(inquiry), flags);
    if (*typed == '@') {
        take_missed_peer(inquiry, typed, NULL);
    } else if (report->second_length) {
        if (report->second_length < strlen(typed))
            take_missed_pair(inquiry, report, typed, flags);
    } else if (rights && !report->error && names_outside_process(inquiry, typed)) {
        report_refusal(inquiry, (Attempt){operation_for(rights), typed, .advice = ADVICE_FOREIGN},
                       LAYER_EBPF);
    } else if (rights) {
        Resolved file = resolve_meant(inquiry, typed);
        if (!is_out_of_view(inquiry, typed, &file))
            take_missed_file(inquiry, report, &file, flags);
    }
}
