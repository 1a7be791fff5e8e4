#include "watch/judge.h"

#include <fcntl.h>

#include "base/text.h"
#include "host/privileges.h"

static const Fence OUTSIDE = {.why = "it belongs to a process outside the call"};

int read_lookup(Inquiry *inquiry, bool is_second, unsigned flags, Lookup *lookup)
{
    const Notice *notice = &inquiry->notice;
    char folder = is_second ? 'D' : 'd';
    uint64_t address = notice_value(notice, is_second ? 'P' : 'p');
    *lookup =
        (Lookup){notice_has(notice, folder) ? notice_int(notice, folder) : AT_FDCWD, "", flags};
    if (notice_has(notice, 'h')) {
        *lookup = (Lookup){notice_int(notice, 'h'), "", LOOKUP_EMPTY};
        return lookup->folder < 0 ? -EBADF : 0;
    }
    /* As futimens is made: a descriptor, and no path at all. */
    Action action = notice->call->action;
    if (!address && lookup->folder >= 0 &&
        (action == ACTION_UTIMENS || action == ACTION_UTIMES || (flags & LOOKUP_EMPTY))) {
        lookup->flags |= LOOKUP_EMPTY;
        return 0;
    }
    char path[PATH_MAX];
    int fault = check_read(inquiry, notice_read_string(notice, address, path, sizeof path));
    lookup->path = arena_copy(&inquiry->arena, fault ? "" : path);
    return fault;
}

void report_kept_out(Inquiry *inquiry, const char *path, unsigned rights, Verdict verdict,
                     const char *layer)
{
    Attempt attempt = {operation_for(rights), path, .rights = rights, .fence = verdict.fence};
    if (verdict.is_allowed) {
        /* A search passes over what it cannot read, and would miss the user's own files. */
        attempt.is_harmless = !verdict.grant || verdict.grant->origin != ORIGIN_MANIFEST ||
                              (rights & ~(unsigned)RIGHTS_READ);
        attempt.advice = "it is granted, but its mode, or that of a folder above it, keeps out a "
                         "tool that has no capabilities: change that mode, or set sandbox.user";
    }
    report_refusal(inquiry, attempt, layer);
}

/* Only the missing capabilities stood in the way, so the attempt would not have failed anyway. */
static void report_out_of_reach(Inquiry *inquiry, Lookup lookup, unsigned rights)
{
    SCOPED(found_close) Found found = NOT_FOUND;
    int fault =
        privileges_raise(inquiry->plan, true) ? lookup_path(inquiry, lookup, &found) : -EPERM;
    if (!privileges_raise(inquiry->plan, false))
        _exit(EXIT_REACH_FAILED); /* and the keeper ends the tool */
    if (fault || (found.fd < 0 && !(rights & RIGHT_NAME)))
        return;
    report_kept_out(inquiry, found.path, rights, weigh(inquiry, &found, rights), "broker");
}

bool names_outside_process(const Inquiry *inquiry, const char *path)
{
    char *rest;
    long pid = starts_with(path, "/proc/") ? strtol(path + strlen("/proc/"), &rest, 10) : 0;
    return pid > 0 && pid <= INT_MAX && *rest == '/' && is_outside(inquiry->watch, (pid_t)pid);
}

int find(Inquiry *inquiry, Lookup lookup, unsigned rights, Found *found)
{
    int fault = check_read(inquiry, lookup_path(inquiry, lookup, found));
    /* A private /proc has no entry for an outside process, but the attempt belongs on record. */
    if (fault == -ENOENT && names_outside_process(inquiry, lookup.path)) {
        found->path = lookup.path;
        found->is_foreign = true;
        fault = -EACCES;
    }
    if (found->is_foreign && rights)
        refuse_file(inquiry, found, rights, &OUTSIDE, NULL);
    else if (fault == -EACCES && rights && inquiry->watch->overrides_modes)
        report_out_of_reach(inquiry, lookup, rights);
    return fault;
}

int find_existing(Inquiry *inquiry, unsigned rights, Found *found)
{
    unsigned given = notice_flags(&inquiry->notice);
    unsigned flags = (given & AT_SYMLINK_NOFOLLOW ? 0 : LOOKUP_FOLLOW) |
                     (given & AT_EMPTY_PATH ? LOOKUP_EMPTY : 0);
    Lookup lookup;
    int fault = read_lookup(inquiry, false, flags, &lookup) ?: find(inquiry, lookup, rights, found);
    return fault ?: found->fd < 0 ? -ENOENT : 0;
}

static bool is_replaced(const Grant *grant, const Found *found)
{
    return grant->extent == EXTENT_FILE &&
           (grant->device != found->status.st_dev || grant->inode != found->status.st_ino);
}

Verdict weigh(Inquiry *inquiry, const Found *found, unsigned rights)
{
    const Plan *plan = inquiry->plan;
    if (found->is_nameless)
        return (Verdict){.is_allowed = !(rights & (RIGHT_EXEC | RIGHT_NAME)), .is_in_kernel = true};
    const Fence *on_the_way = plan_fence_on_links(plan, found->links, rights);
    Verdict verdict =
        on_the_way ? (Verdict){.fence = on_the_way} : plan_decide(plan, found->path, rights);
    if (!verdict.is_allowed)
        return verdict;
    /* A file of the host's that a private folder covers has the same path as a private one. */
    if (verdict.grant->origin == ORIGIN_PRIVATE && plan->layout == LAYOUT_NAMESPACES &&
        found->status.st_dev != inquiry->watch->private_device)
        return (Verdict){0};
    /* Landlock's rule stays with the inode that it was made for. */
    if (found->is_redirected || is_replaced(verdict.grant, found))
        verdict.is_in_kernel = false;
    return verdict;
}

static bool would_fail_anyway(const Inquiry *inquiry, const Found *found, unsigned rights)
{
    if (inquiry->watch->overrides_modes || (rights & RIGHT_METADATA) || found->is_nameless ||
        starts_with(found->path, "/proc/"))
        return false;
    bool is_about_name = (rights & (RIGHT_NAME | RIGHT_SOCKET)) && found->folder >= 0;
    int mode = rights & RIGHTS_CHANGE ? W_OK : rights & RIGHT_EXEC ? X_OK : R_OK;
    return faccessat(is_about_name ? found->folder : found->fd, "", mode,
                     AT_EMPTY_PATH | AT_EACCESS) < 0 &&
           (errno == EACCES || errno == EROFS);
}

long refuse_file(Inquiry *inquiry, const Found *found, unsigned rights, const Fence *fence,
                 const char *advice)
{
    bool is_landlock = !fence && !advice && !(rights & RIGHT_METADATA) &&
                       !sandbox_is_hooked(inquiry->watch->sandbox);
    report_refusal(inquiry,
                   (Attempt){operation_for(rights), found->path, .rights = rights, .fence = fence,
                             .advice = advice},
                   is_landlock ? "landlock" : "broker");
    return -EACCES;
}

/* The file's own mode, which the kernel meets only after the look-up. */
static bool is_kept_from_reading(const Inquiry *inquiry, const Found *found, unsigned rights)
{
    const struct stat *status = &found->status;
    mode_t enough = status->st_uid == inquiry->plan->account.uid ? S_IRUSR : S_IRGRP | S_IROTH;
    return inquiry->watch->overrides_modes && !(rights & ~(unsigned)RIGHTS_READ) &&
           (status->st_mode & enough) != enough &&
           faccessat(found->fd, "", R_OK, AT_EMPTY_PATH | AT_EACCESS) < 0 && errno == EACCES;
}

Ruling judge(Inquiry *inquiry, const Found *found, unsigned rights)
{
    Verdict verdict = weigh(inquiry, found, rights);
    if (!verdict.is_allowed) {
        if (verdict.fence || !would_fail_anyway(inquiry, found, rights))
            refuse_file(inquiry, found, rights, verdict.fence, NULL);
        return RULING_REFUSED;
    }
    if ((rights & RIGHTS_CHANGE) && verdict.grant && verdict.grant->origin == ORIGIN_MANIFEST)
        inquiry->watch->supervision->has_acted = true;
    if (verdict.grant && is_kept_from_reading(inquiry, found, rights)) {
        report_kept_out(inquiry, found->path, rights, verdict, "broker");
        return RULING_REFUSED;
    }
    verdict.is_in_kernel &= !sandbox_is_hooked(inquiry->watch->sandbox);
    if (verdict.is_watched || (inquiry->plan->observer && !found->is_nameless && verdict.grant))
        report_access(inquiry, (Attempt){operation_for(rights), found->path, .rights = rights},
                      verdict.is_in_kernel ? "landlock" : "broker", verdict.grant->line);
    if (inquiry->watch->must_end) /* the access could not be recorded */
        return RULING_REFUSED;
    return verdict.is_in_kernel ? RULING_CONTINUE : RULING_BROKER;
}

long check_mode(Inquiry *inquiry, const Found *found, mode_t mode)
{
    if (!(mode & (S_ISUID | S_ISGID)) || (inquiry->plan->capabilities >> CAP_FSETID & 1))
        return 0;
    return refuse_file(inquiry, found, RIGHT_METADATA, NULL, ADVICE_SET_ID);
}
