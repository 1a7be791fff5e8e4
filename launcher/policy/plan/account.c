#include "policy/plan/account.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/getent.h"
#include "policy/plan/planner.h"

static void add_groups(Arena *arena, Account *account)
{
    char *line = getent(arena, "initgroups", account->name); /* NAME GID GID ... */
    for (char *at = line ? strchr(line, ' ') : NULL, *end; at; at = end) {
        gid_t group = (gid_t)strtoul(at, &end, 10);
        if (end == at)
            break;
        list_add(arena, &account->groups, group);
    }
}

bool account_find(Arena *arena, Text user, const char *setting, Account *account, Error *error)
{
    *account = (Account){.uid = getuid(), .gid = getgid()};
    if (!user.text)
        return true;
    char *line = getent(arena, "passwd", user.text); /* NAME:x:UID:GID:GECOS:HOME:SHELL */
    if (!line && errno)
        return fail_at(error, REASON_PROTECTION_UNAVAILABLE, user.line,
                       "cannot look up the user %s with " GETENT ": %m; install it", user.text);
    const char *name = strsep(&line, ":");
    strsep(&line, ":");
    const char *uid = strsep(&line, ":");
    if (!line)
        return fail_at(error, REASON_MANIFEST_INVALID, user.line,
                       "this host has no user %s; add it, or correct %s", user.text, setting);
    if (strtoul(uid, NULL, 10) == account->uid)
        return true;
    *account = (Account){name, (uid_t)strtoul(uid, NULL, 10), (gid_t)strtoul(line, NULL, 10)};
    strsep(&line, ":");
    strsep(&line, ":");
    account->home = strsep(&line, ":");
    add_groups(arena, account);
    return true;
}

/* A user can read the environment of its own processes. */
static bool suits_sidecar(const Planner *planner, Error *error)
{
    const Tool *tool = planner->tool;
    uid_t uid = planner->plan->account.uid;
    if (uid == 0 && tool->level.value != LEVEL_ADMIN)
        return fail_at(
            error, REASON_PROTECTION_UNAVAILABLE, tool->sandbox.user.line ?: tool->line,
            "through the sidecar only an admin tool runs as root; give %s another `sandbox.user`",
            tool->name.text);
    if (uid && uid == planner->input->request.sidecar.server)
        return fail_at(error, REASON_PROTECTION_UNAVAILABLE, tool->sandbox.user.line ?: tool->line,
                       "%s would run as the sidecar's own user, who holds its state; give it "
                       "another `sandbox.user`",
                       tool->name.text);
    return !tool->run.secrets.count || uid != planner->input->request.sidecar.caller ||
           !planner->plan->account.name ||
           fail_at(error, REASON_PROTECTION_UNAVAILABLE, tool->run.secrets.items[0].line,
                   "%s would run as its caller, who could then read its secrets; give it another "
                   "`sandbox.user`, or the sidecar another --tool-user",
                   tool->name.text);
}

bool plan_account(Planner *planner, Error *error)
{
    const Tool *tool = planner->tool;
    if (!account_find(planner->arena, tool->sandbox.user, "`sandbox.user`", &planner->plan->account,
                      error))
        return false;
    if (planner->input->request.sidecar.socket && !tool->sandbox.user.text &&
        tool->level.value != LEVEL_ADMIN)
        planner->plan->account = *planner->input->request.sidecar.tool_account;
    return !planner->input->request.sidecar.socket || suits_sidecar(planner, error);
}
