/* Making, linking, renaming and removing names. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/capability.h>

#include "sandbox/broker/open.h"
#include "sandbox/setup/scratch.h"
#include "sandbox/supervisor/git_settings.h"
#include "sandbox/supervisor/judge.h"

static int find_name(PendingSyscall *pending, bool is_second, Found *found)
{
    Lookup lookup;
    return read_lookup(pending, is_second, LOOKUP_NAME, &lookup)
               ?: find(pending, lookup, RIGHT_NAME, found);
}

/* A folder or symlink that comes to `place` or leaves it takes along what lies beneath. */
static long check_way(PendingSyscall *pending, mode_t type, const Found *place)
{
    const DenyRule *deny_rule =
        S_ISDIR(type) || S_ISLNK(type) ? plan_deny_through(pending->plan, place->path) : NULL;
    return deny_rule ? refuse_file(pending, place, RIGHT_NAME, deny_rule, NULL) : 0;
}

static long make_symlink(PendingSyscall *pending, const Found *found, Ruling ruling)
{
    const Notification *notification = &pending->notification;
    char text[PATH_MAX];
    if (ruling == RULING_CONTINUE)
        return ANSWER_CONTINUE;
    return check_way(pending, S_IFLNK, found)
               ?: check_read(pending, notification_read_string(notification, notification_value(notification, 'v'), text, sizeof text))
               ?: answer_from(symlinkat(text, found->folder, found->name));
}

static long make_node(PendingSyscall *pending, const Found *found, Ruling ruling)
{
    const Notification *notification = &pending->notification;
    mode_t mode = (mode_t)notification_value(notification, 'v');
    bool is_device = S_ISCHR(mode) || S_ISBLK(mode);
    if (is_device && !(pending->plan->capabilities >> CAP_MKNOD & 1))
        return refuse_file(pending, found, RIGHT_NAME, NULL, ADVICE_DEVICE);
    long fault = check_mode(pending, found, mode);
    if (fault || (ruling == RULING_CONTINUE && !is_device))
        return fault ?: ANSWER_CONTINUE;
    umask(broker_umask(notification));
    return answer_from(
        mknodat(found->folder, found->name, mode, (unsigned)notification_value(notification, 'w')));
}

long handle_make(PendingSyscall *pending)
{
    const Notification *notification = &pending->notification;
    Action action = notification->call->action;
    SCOPED(found_close) Found found = NOT_FOUND;
    int fault = find_name(pending, false, &found);
    if (found.fd >= 0 && (!fault || fault == -ENOTDIR))
        return -EEXIST;
    if (fault || (found.ends_in_slash && action != ACTION_MKDIR))
        return fault ?: -ENOENT;

    Ruling ruling = judge(pending, &found, RIGHT_NAME);
    if (ruling == RULING_REFUSED)
        return -EACCES;
    if (action != ACTION_MKDIR)
        return (action == ACTION_SYMLINK ? make_symlink : make_node)(pending, &found, ruling);
    if (ruling == RULING_CONTINUE)
        return ANSWER_CONTINUE;
    umask(broker_umask(notification));
    return answer_from(
        mkdirat(found.folder, found.name, (mode_t)notification_value(notification, 'v')));
}

/* See landlock_set_apart(). */
static bool may_kernel_move(const Plan *plan, const char *from, const char *to)
{
    size_t length = (size_t)(path_name(from) - from);
    return plan->layout == LAYOUT_SHARED ||
           (length == (size_t)(path_name(to) - to) && !strncmp(from, to, length));
}

/* Both ends must be the tool's to change: a second name is a way to the file under other rules. */
static Ruling judge_both(PendingSyscall *pending, const Found *from, const Found *to)
{
    Ruling source = judge(pending, from, RIGHT_NAME);
    Ruling destination = source == RULING_REFUSED ? source : judge(pending, to, RIGHT_NAME);
    if (destination == RULING_REFUSED || check_way(pending, from->status.st_mode, to))
        return RULING_REFUSED;
    return source == destination && may_kernel_move(pending->plan, from->path, to->path)
               ? source
               : RULING_BROKER;
}

long handle_link(PendingSyscall *pending)
{
    unsigned given = notification_flags(&pending->notification);
    unsigned flags = (given & AT_SYMLINK_FOLLOW ? LOOKUP_FOLLOW : 0U) |
                     (given & AT_EMPTY_PATH ? LOOKUP_EMPTY : 0U);
    SCOPED(found_close) Found from = NOT_FOUND;
    SCOPED(found_close) Found to = NOT_FOUND;
    Lookup lookup;
    int fault = read_lookup(pending, false, flags, &lookup) ?: find(pending, lookup, RIGHT_NAME, &from)
                    ?: find_name(pending, true, &to);
    if (fault || from.fd < 0 || to.fd >= 0 || to.ends_in_slash)
        return fault ?: from.fd >= 0 && to.fd >= 0 ? -EEXIST : -ENOENT;
    if (S_ISDIR(from.status.st_mode) || from.is_nameless)
        return from.is_nameless ? -EXDEV : -EPERM;

    Ruling ruling = judge_both(pending, &from, &to);
    if (ruling != RULING_BROKER)
        return ruling == RULING_REFUSED ? -EACCES : ANSWER_CONTINUE;
    return answer_from(
        linkat(AT_FDCWD, fd_path(from.fd).text, to.folder, to.name, AT_SYMLINK_FOLLOW));
}

static long check_move(PendingSyscall *pending, const Found *from, const Found *to)
{
    mode_t type = from->status.st_mode;
    long fault = check_way(pending, type, from) ?: check_way(pending, type, to);
    /* On EXDEV a program copies instead, and each file is then judged. */
    if (!fault && S_ISDIR(type) && !plan_keeps_rules(pending->plan, from->path, to->path))
        return -EXDEV;
    return fault;
}

/* Where the kernel changes one of the two folders by itself, a file could give way to a folder
 * between the look and the rename. So the move must be harmless for a folder too. */
static long check_swap(const Plan *plan, const char *from, const char *to)
{
    if (plan_decide(plan, from, RIGHT_NAME).is_in_kernel ==
        plan_decide(plan, to, RIGHT_NAME).is_in_kernel)
        return 0;
    bool is_harmless = plan_keeps_rules(plan, from, to) && !plan_deny_through(plan, from) &&
                       !plan_deny_through(plan, to);
    return is_harmless ? 0 : -EXDEV;
}

long handle_rename(PendingSyscall *pending)
{
    long answer;
    if (serve_git_settings(pending, &answer))
        return answer;
    if (sandbox_uses_ebpf(pending->supervisor->sandbox)) /* the LSM programs judge every other */
        return ANSWER_CONTINUE;

    unsigned flags = notification_flags(&pending->notification);
    SCOPED(found_close) Found from = NOT_FOUND;
    SCOPED(found_close) Found to = NOT_FOUND;
    int fault = find_name(pending, false, &from) ?: find_name(pending, true, &to);
    if (fault || (flags & RENAME_WHITEOUT))
        return fault ?: -EINVAL;
    if (from.fd < 0 || (to.fd < 0 && (flags & RENAME_EXCHANGE)))
        return -ENOENT;
    if (to.fd >= 0 && (flags & RENAME_NOREPLACE))
        return -EEXIST;
    if (from.folder < 0 || to.folder < 0)
        return -EBUSY;
    if (to.ends_in_slash && !S_ISDIR(from.status.st_mode) && !(flags & RENAME_EXCHANGE))
        return -ENOTDIR;

    Ruling ruling = judge_both(pending, &from, &to);
    if (ruling != RULING_BROKER)
        return ruling == RULING_REFUSED ? -EACCES : ANSWER_CONTINUE;
    return check_move(pending, &from, &to)
               ?: (flags & RENAME_EXCHANGE ? check_move(pending, &to, &from) : 0)
               ?: check_swap(pending->plan, from.path, to.path)
               ?: answer_from(renameat2(from.folder, from.name, to.folder, to.name, flags));
}

long handle_remove(PendingSyscall *pending)
{
    int flags = (int)notification_flags(&pending->notification);
    SCOPED(found_close) Found found = NOT_FOUND;
    int fault = find_name(pending, false, &found);
    mode_t type = found.status.st_mode;
    if (fault || found.fd < 0)
        return fault ?: -ENOENT;
    if (S_ISDIR(type) != ((flags & AT_REMOVEDIR) != 0))
        return S_ISDIR(type) ? -EISDIR : -ENOTDIR;
    if (found.folder < 0)
        return -EINVAL;

    Ruling ruling = judge(pending, &found, S_ISSOCK(type) ? RIGHT_SOCKET : RIGHT_NAME);
    /* A tool that clears up after ENOSPC would be too quick for the keeper's samples. */
    if (found.status.st_dev == pending->supervisor->private_device &&
        scratch_is_full(pending->plan, found.folder))
        pending->supervisor->summary.limit = REASON_SCRATCH_LIMIT;
    if (ruling != RULING_BROKER)
        return ruling == RULING_REFUSED ? -EACCES : ANSWER_CONTINUE;
    return answer_from(unlinkat(found.folder, found.name, flags));
}
