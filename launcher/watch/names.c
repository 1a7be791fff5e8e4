/* Making, linking, renaming and removing names. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/capability.h>

#include "broker/open.h"
#include "sandbox/scratch.h"
#include "watch/git_settings.h"
#include "watch/judge.h"

static int find_name(Inquiry *inquiry, bool is_second, Found *found)
{
    Lookup lookup;
    return read_lookup(inquiry, is_second, LOOKUP_NAME, &lookup)
               ?: find(inquiry, lookup, RIGHT_NAME, found);
}

/* A folder or symlink that comes to `place` or leaves it takes along what lies beneath. */
static long check_way(Inquiry *inquiry, mode_t type, const Found *place)
{
    const Fence *fence =
        S_ISDIR(type) || S_ISLNK(type) ? plan_fence_through(inquiry->plan, place->path) : NULL;
    return fence ? refuse_file(inquiry, place, RIGHT_NAME, fence, NULL) : 0;
}

static long make_symlink(Inquiry *inquiry, const Found *found, Ruling ruling)
{
    const Notice *notice = &inquiry->notice;
    char text[PATH_MAX];
    if (ruling == RULING_CONTINUE)
        return ANSWER_CONTINUE;
    return check_way(inquiry, S_IFLNK, found)
               ?: check_read(inquiry, notice_read_string(notice, notice_value(notice, 'v'), text, sizeof text))
               ?: answer_from(symlinkat(text, found->folder, found->name));
}

static long make_node(Inquiry *inquiry, const Found *found, Ruling ruling)
{
    const Notice *notice = &inquiry->notice;
    mode_t mode = (mode_t)notice_value(notice, 'v');
    bool is_device = S_ISCHR(mode) || S_ISBLK(mode);
    if (is_device && !(inquiry->plan->capabilities >> CAP_MKNOD & 1))
        return refuse_file(inquiry, found, RIGHT_NAME, NULL, ADVICE_DEVICE);
    long fault = check_mode(inquiry, found, mode);
    if (fault || (ruling == RULING_CONTINUE && !is_device))
        return fault ?: ANSWER_CONTINUE;
    broker_take_umask(notice);
    return answer_from(
        mknodat(found->folder, found->name, mode, (unsigned)notice_value(notice, 'w')));
}

long handle_make(Inquiry *inquiry)
{
    const Notice *notice = &inquiry->notice;
    Action action = notice->call->action;
    SCOPED(found_close) Found found = NOT_FOUND;
    int fault = find_name(inquiry, false, &found);
    if (found.fd >= 0 && (!fault || fault == -ENOTDIR))
        return -EEXIST;
    if (fault || (found.ends_in_slash && action != ACTION_MKDIR))
        return fault ?: -ENOENT;

    Ruling ruling = judge(inquiry, &found, RIGHT_NAME);
    if (ruling == RULING_REFUSED)
        return -EACCES;
    if (action != ACTION_MKDIR)
        return (action == ACTION_SYMLINK ? make_symlink : make_node)(inquiry, &found, ruling);
    if (ruling == RULING_CONTINUE)
        return ANSWER_CONTINUE;
    broker_take_umask(notice);
    return answer_from(mkdirat(found.folder, found.name, (mode_t)notice_value(notice, 'v')));
}

/* Both ends must be the tool's to change: a second name is a way to the file under other rules. */
static Ruling judge_both(Inquiry *inquiry, const Found *from, const Found *to)
{
    Ruling source = judge(inquiry, from, RIGHT_NAME);
    Ruling destination = source == RULING_REFUSED ? source : judge(inquiry, to, RIGHT_NAME);
    if (destination == RULING_REFUSED || check_way(inquiry, from->status.st_mode, to))
        return RULING_REFUSED;
    return source == destination ? source : RULING_BROKER;
}

long handle_link(Inquiry *inquiry)
{
    unsigned given = notice_flags(&inquiry->notice);
    unsigned flags = (given & AT_SYMLINK_FOLLOW ? LOOKUP_FOLLOW : 0U) |
                     (given & AT_EMPTY_PATH ? LOOKUP_EMPTY : 0U);
    SCOPED(found_close) Found from = NOT_FOUND;
    SCOPED(found_close) Found to = NOT_FOUND;
    Lookup lookup;
    int fault = read_lookup(inquiry, false, flags, &lookup) ?: find(inquiry, lookup, RIGHT_NAME, &from)
                    ?: find_name(inquiry, true, &to);
    if (fault || from.fd < 0 || to.fd >= 0 || to.ends_in_slash)
        return fault ?: from.fd >= 0 && to.fd >= 0 ? -EEXIST : -ENOENT;
    if (S_ISDIR(from.status.st_mode) || from.is_nameless)
        return from.is_nameless ? -EXDEV : -EPERM;

    Ruling ruling = judge_both(inquiry, &from, &to);
    if (ruling != RULING_BROKER)
        return ruling == RULING_REFUSED ? -EACCES : ANSWER_CONTINUE;
    return answer_from(
        linkat(AT_FDCWD, fd_path(from.fd).text, to.folder, to.name, AT_SYMLINK_FOLLOW));
}

static long check_move(Inquiry *inquiry, const Found *from, const Found *to)
{
    mode_t type = from->status.st_mode;
    long fault = check_way(inquiry, type, from) ?: check_way(inquiry, type, to);
    /* On EXDEV a program copies instead, and each file is then judged. */
    if (!fault && S_ISDIR(type) && !plan_keeps_rules(inquiry->plan, from->path, to->path))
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
    bool is_harmless = plan_keeps_rules(plan, from, to) && !plan_fence_through(plan, from) &&
                       !plan_fence_through(plan, to);
    return is_harmless ? 0 : -EXDEV;
}

long handle_rename(Inquiry *inquiry)
{
    long answer;
    if (serve_git_settings(inquiry, &answer))
        return answer;
    if (sandbox_is_hooked(inquiry->watch->sandbox)) /* the hooks judge every other */
        return ANSWER_CONTINUE;

    unsigned flags = notice_flags(&inquiry->notice);
    SCOPED(found_close) Found from = NOT_FOUND;
    SCOPED(found_close) Found to = NOT_FOUND;
    int fault = find_name(inquiry, false, &from) ?: find_name(inquiry, true, &to);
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

    Ruling ruling = judge_both(inquiry, &from, &to);
    if (ruling != RULING_BROKER)
        return ruling == RULING_REFUSED ? -EACCES : ANSWER_CONTINUE;
    return check_move(inquiry, &from, &to)
               ?: (flags & RENAME_EXCHANGE ? check_move(inquiry, &to, &from) : 0)
               ?: check_swap(inquiry->plan, from.path, to.path)
               ?: answer_from(renameat2(from.folder, from.name, to.folder, to.name, flags));
}

long handle_remove(Inquiry *inquiry)
{
    int flags = (int)notice_flags(&inquiry->notice);
    SCOPED(found_close) Found found = NOT_FOUND;
    int fault = find_name(inquiry, false, &found);
    mode_t type = found.status.st_mode;
    if (fault || found.fd < 0)
        return fault ?: -ENOENT;
    if (S_ISDIR(type) != ((flags & AT_REMOVEDIR) != 0))
        return S_ISDIR(type) ? -EISDIR : -ENOTDIR;
    if (found.folder < 0)
        return -EINVAL;

    Ruling ruling = judge(inquiry, &found, S_ISSOCK(type) ? RIGHT_SOCKET : RIGHT_NAME);
    /* A tool that clears up after ENOSPC would be too quick for the keeper's samples. */
    if (found.status.st_dev == inquiry->watch->private_device &&
        scratch_is_full(inquiry->plan, found.folder))
        inquiry->watch->supervision->limit = REASON_SCRATCH_LIMIT;
    if (ruling != RULING_BROKER)
        return ruling == RULING_REFUSED ? -EACCES : ANSWER_CONTINUE;
    return answer_from(unlinkat(found.folder, found.name, flags));
}
