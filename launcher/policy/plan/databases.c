#include "policy/plan/databases.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/text.h"
#include "policy/plan/decide.h"
#include "policy/plan/parts.h"

#define MAGIC "SQLite format 3"

enum {
    READ_VERSION_AT = 19,
    WAL_VERSION = 2,
};

static const char *const SIDE_FILES[] = {"-wal", "-shm", "-journal"};

DatabaseKind database_kind(int file)
{
    struct stat status;
    char head[READ_VERSION_AT + 1];
    SCOPED_FD int fd = file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                               status.st_size >= (off_t)sizeof head
                           ? open(fd_path(file).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                           : -1;
    if (fd < 0 || read(fd, head, sizeof head) != sizeof head ||
        memcmp(head, MAGIC, sizeof MAGIC) != 0)
        return DATABASE_NONE;
    return head[READ_VERSION_AT] == WAL_VERSION ? DATABASE_WAL : DATABASE_ROLLBACK;
}

DatabaseKind database_kind_at(const char *path)
{
    SCOPED_FD int file = open_without_links(AT_FDCWD, path, O_PATH);
    return database_kind(file);
}

const char *database_beside(Arena *arena, const char *path)
{
    for (size_t i = 0; i < COUNT(SIDE_FILES); i++)
        if (ends_with(path, SIDE_FILES[i]))
            return arena_slice(arena, path, strlen(path) - strlen(SIDE_FILES[i]));
    return NULL;
}

/* Reach's own databases stay closed: to close a file is to lose this process's locks on it. */
static bool is_database(const Plan *plan, const PlanInput *input, const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           !path_within(path, plan_resolve(plan, input->state_folder).path) &&
           database_kind_at(path);
}

static bool names_database(const Plan *plan, const PlanInput *input, const Pattern *pattern)
{
    return pattern->glob ? fnmatch("*.@(db|db3|sqlite|sqlite3)", pattern->glob, FNM_EXTMATCH) == 0
                         : is_database(plan, input, pattern->root);
}

static Pattern with_ending(Arena *arena, Pattern pattern, const char *ending)
{
    const char **name = pattern.glob ? &pattern.glob : &pattern.root;
    *name = arena_format(arena, "%s%s", *name, ending);
    return pattern;
}

static void deny_side_files(Plan *plan, DenyRule deny_rule)
{
    const Pattern database = deny_rule.pattern;
    for (size_t i = 0; i < COUNT(SIDE_FILES); i++) {
        deny_rule.pattern = with_ending(plan->arena, database, SIDE_FILES[i]);
        list_add(plan->arena, &plan->deny_rules, deny_rule);
    }
}

void deny_data(Plan *plan, const char *path, DenyRule deny_rule)
{
    struct stat status;
    deny_path(plan, path, deny_rule);
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return;
    for (size_t i = 0; i < COUNT(SIDE_FILES); i++)
        deny_under_grants(plan, arena_format(plan->arena, "%s%s", path, SIDE_FILES[i]), deny_rule);
}

static void watch_side_files(Plan *plan, Pattern database)
{
    for (size_t i = 0; i < COUNT(SIDE_FILES); i++)
        list_add(plan->arena, &plan->watches, with_ending(plan->arena, database, SIDE_FILES[i]));
}

/* By name, since a writer makes and removes them. */
static void grant_side_files(Plan *plan, Grant database)
{
    for (size_t i = 0; i < COUNT(SIDE_FILES); i++) {
        const char *path = arena_format(plan->arena, "%s%s", database.path, SIDE_FILES[i]);
        if (!plan_decide(plan, path, RIGHT_READ).is_allowed || plan_private_grant(plan, path))
            list_add(plan->arena, &plan->grants,
                     (Grant){path, RIGHT_READ, ORIGIN_MANIFEST, "a side file of a database",
                             database.line, EXTENT_NAMED});
    }
}

bool plan_side_files(Plan *plan, const PlanInput *input, Error *error)
{
    (void)error;
    for (size_t i = 0, count = plan->deny_rules.count; i < count; i++)
        if (plan->deny_rules.items[i].is_declared && !plan->deny_rules.items[i].is_for_git &&
            names_database(plan, input, &plan->deny_rules.items[i].pattern))
            deny_side_files(plan, plan->deny_rules.items[i]);
    for (size_t i = 0, count = plan->watches.count; i < count; i++)
        if (names_database(plan, input, &plan->watches.items[i]))
            watch_side_files(plan, plan->watches.items[i]);
    for (size_t i = 0, count = plan->grants.count; i < count; i++) {
        const Grant grant = plan->grants.items[i];
        if (grant.origin == ORIGIN_MANIFEST && grant.extent == EXTENT_FILE &&
            plan_decide(plan, grant.path, RIGHT_READ).is_allowed &&
            is_database(plan, input, grant.path))
            grant_side_files(plan, grant);
    }
    return true;
}
