#include "sandbox/supervisor/judge.h"

#include <fcntl.h>

#include "base/strings.h"
#include "sandbox/supervisor/privileged.h"

static const DenyRule OUTSIDE = {.why = "it belongs to a process outside the call"};

int read_lookup(PendingSyscall *pending, bool is_second, unsigned flags, Lookup *lookup)
{
    const Notification *notification = &pending->notification;
    char folder = is_second ? 'D' : 'd';
    uint64_t address = notification_value(notification, is_second ? 'P' : 'p');
    *lookup = (Lookup){
        notification_has(notification, folder) ? notification_int(notification, folder) : AT_FDCWD,
        "", flags};
    if (notification_has(notification, 'h')) {
        *lookup = (Lookup){notification_int(notification, 'h'), "", LOOKUP_EMPTY};
        return lookup->folder < 0 ? -EBADF : 0;
    }
    /* As futimens is made: a descriptor, and no path at all. */
    Action action = notification->call->action;
    if (!address && lookup->folder >= 0 &&
        (action == ACTION_UTIMENS || action == ACTION_UTIMES || (flags & LOOKUP_EMPTY))) {
        lookup->flags |= LOOKUP_EMPTY;
        return 0;
    }
    char path[PATH_MAX];
    int fault =
        check_read(pending, notification_read_string(notification, address, path, sizeof path));
    lookup->path = arena_copy(&pending->arena, fault ? "" : path);
    return fault;
}

void report_kept_out(PendingSyscall *pending, const char *path, unsigned rights, Verdict verdict,
                     const char *layer)
{
    Attempt attempt = {operation_for(rights), path, .rights = rights,
                       .deny_rule = verdict.deny_rule};
    if (verdict.is_allowed) {
        /* A search passes over what it cannot read, and would miss the user's own files. */
        attempt.is_harmless = !verdict.grant || verdict.grant->origin != ORIGIN_MANIFEST ||
                              (rights & ~(unsigned)RIGHTS_READ);
        attempt.advice = "it is granted, but its mode, or that of a folder above it, keeps out a "
                         "tool that has no capabilities: change that mode, or set sandbox.user";
    }
    report_refusal(pending, attempt, layer);
}

/* Only the missing capabilities stood in the way, so the attempt would not have failed anyway. */
static void report_out_of_reach(PendingSyscall *pending, Lookup lookup, unsigned rights)
{
    Arena *arena = &pending->arena;
    const Plan *plan = pending->plan;
    const char *path = lookup.path;
    if (*path != '/') {
        SCOPED_FD int start = lookup_start(pending, lookup.folder);
        char folder[PATH_MAX] = "";
        if (readlink(fd_path(start).text, folder, sizeof folder - 1) < 0)
            return;
        path = path_join(arena, folder, path);
    }
    Resolved file =
        privileged_resolve(pending->supervisor, arena, path, lookup.flags & LOOKUP_FOLLOW);
    bool is_free_name =
        file.error == ENOENT &&
        !privileged_resolve(pending->supervisor, arena, path_parent(arena, file.path), true).error;
    if ((file.error && !(is_free_name && (rights & RIGHT_NAME))) || path_within(file.path, "/proc"))
        return;
    const DenyRule *on_the_way = plan_deny_on_links(plan, file.spellings, rights);
    report_kept_out(pending, file.path, rights,
                    on_the_way ? (Verdict){.deny_rule = on_the_way}
                               : plan_decide(plan, file.path, rights),
                    "broker");
}

bool names_outside_process(const PendingSyscall *pending, const char *path)
{
    char *rest;
    long pid = starts_with(path, "/proc/") ? strtol(path + strlen("/proc/"), &rest, 10) : 0;
    return pid > 0 && pid <= INT_MAX && *rest == '/' && is_outside(pending->supervisor, (pid_t)pid);
}

int find(PendingSyscall *pending, Lookup lookup, unsigned rights, Found *found)
{
    int fault = check_read(pending, lookup_path(pending, lookup, found));
    /* A private /proc has no entry for an outside process, but the attempt belongs on record. */
    if (fault == -ENOENT && names_outside_process(pending, lookup.path)) {
        found->path = lookup.path;
        found->is_foreign = true;
        fault = -EACCES;
    }
    if (found->is_foreign && rights)
        refuse_file(pending, found, rights, &OUTSIDE, NULL);
    else if (fault == -EACCES && rights && pending->supervisor->sandbox->overrides_modes)
        report_out_of_reach(pending, lookup, rights);
    return fault;
}

int find_existing(PendingSyscall *pending, unsigned rights, Found *found)
{
    unsigned given = notification_flags(&pending->notification);
    unsigned flags = (given & AT_SYMLINK_NOFOLLOW ? 0 : LOOKUP_FOLLOW) |
                     (given & AT_EMPTY_PATH ? LOOKUP_EMPTY : 0);
    Lookup lookup;
    int fault = read_lookup(pending, false, flags, &lookup) ?: find(pending, lookup, rights, found);
    return fault ?: found->fd < 0 ? -ENOENT : 0;
}

static bool is_replaced(const Grant *grant, const Found *found)
{
    return grant->extent == EXTENT_FILE &&
           (grant->device != found->status.st_dev || grant->inode != found->status.st_ino);
}

Verdict weigh(PendingSyscall *pending, const Found *found, unsigned rights)
{
    const Plan *plan = pending->plan;
    if (found->is_nameless)
        return (Verdict){.is_allowed = !(rights & (RIGHT_EXEC | RIGHT_NAME)), .is_in_kernel = true};
    const DenyRule *on_the_way = plan_deny_on_links(plan, found->links, rights);
    Verdict verdict =
        on_the_way ? (Verdict){.deny_rule = on_the_way} : plan_decide(plan, found->path, rights);
    if (!verdict.is_allowed)
        return verdict;
    /* A file of the host's that a private folder covers has the same path as a private one. */
    if (verdict.grant->origin == ORIGIN_PRIVATE && plan->layout == LAYOUT_NAMESPACES &&
        found->status.st_dev != pending->supervisor->private_device)
        return (Verdict){0};
    /* Landlock's rule stays with the inode that it was made for. */
    if (found->is_redirected || is_replaced(verdict.grant, found))
        verdict.is_in_kernel = false;
    return verdict;
}

static bool would_fail_anyway(const PendingSyscall *pending, const Found *found, unsigned rights)
{
    if (pending->supervisor->sandbox->overrides_modes || (rights & RIGHT_METADATA) ||
        found->is_nameless || starts_with(found->path, "/proc/"))
        return false;
    bool is_about_name = (rights & (RIGHT_NAME | RIGHT_SOCKET)) && found->folder >= 0;
    int mode = rights & RIGHTS_CHANGE ? W_OK : rights & RIGHT_EXEC ? X_OK : R_OK;
    return faccessat(is_about_name ? found->folder : found->fd, "", mode,
                     AT_EMPTY_PATH | AT_EACCESS) < 0 &&
           (errno == EACCES || errno == EROFS);
}

long refuse_file(PendingSyscall *pending, const Found *found, unsigned rights,
                 const DenyRule *deny_rule, const char *advice)
{
    bool is_landlock = !deny_rule && !advice && !(rights & RIGHT_METADATA) &&
                       !sandbox_uses_ebpf(pending->supervisor->sandbox);
    report_refusal(pending,
                   (Attempt){operation_for(rights), found->path, .rights = rights,
                             .deny_rule = deny_rule, .advice = advice},
                   is_landlock ? "landlock" : "broker");
    return -EACCES;
}

/* The file's own mode, which the kernel meets only after the look-up. */
static bool is_kept_from_reading(const PendingSyscall *pending, const Found *found, unsigned rights)
{
    const struct stat *status = &found->status;
    mode_t enough = status->st_uid == pending->plan->account.uid ? S_IRUSR : S_IRGRP | S_IROTH;
    return pending->supervisor->sandbox->overrides_modes && !(rights & ~(unsigned)RIGHTS_READ) &&
           (status->st_mode & enough) != enough &&
           faccessat(found->fd, "", R_OK, AT_EMPTY_PATH | AT_EACCESS) < 0 && errno == EACCES;
}

Ruling judge(PendingSyscall *pending, const Found *found, unsigned rights)
{
    Verdict verdict = weigh(pending, found, rights);
    if (!verdict.is_allowed) {
        if (verdict.deny_rule || !would_fail_anyway(pending, found, rights))
            refuse_file(pending, found, rights, verdict.deny_rule, NULL);
        return RULING_REFUSED;
    }
    if ((rights & RIGHTS_CHANGE) && verdict.grant && verdict.grant->origin == ORIGIN_MANIFEST)
        pending->supervisor->summary.has_acted = true;
    if (verdict.grant && is_kept_from_reading(pending, found, rights)) {
        report_kept_out(pending, found->path, rights, verdict, "broker");
        return RULING_REFUSED;
    }
    verdict.is_in_kernel &= !sandbox_uses_ebpf(pending->supervisor->sandbox);
    if (verdict.is_watched || (pending->plan->is_observed && !found->is_nameless && verdict.grant))
        report_access(pending, (Attempt){operation_for(rights), found->path, .rights = rights},
                      verdict.is_in_kernel ? "landlock" : "broker", verdict.grant->line);
    if (pending->supervisor->must_end) /* the access could not be recorded */
        return RULING_REFUSED;
    return verdict.is_in_kernel ? RULING_CONTINUE : RULING_BROKER;
}

long check_mode(PendingSyscall *pending, const Found *found, mode_t mode)
{
    if (!(mode & (S_ISUID | S_ISGID)) || (pending->plan->capabilities >> CAP_FSETID & 1))
        return 0;
    return refuse_file(pending, found, RIGHT_METADATA, NULL, ADVICE_SET_ID);
}
