#include "call/users.h"

#include <grp.h>

#include "policy/plan/account.h"
#include "sandbox/host/privileges.h"
#include "state/folder.h"

static const struct {
    const char *name;
    uid_t spare_id;
} USERS[] = {
    [SIDECAR_SERVER] = {"reach", SPARE_SERVER_ID},
    [SIDECAR_TOOLS] = {"reach-tool", SPARE_TOOLS_ID},
};

bool sidecar_user_find(Arena *arena, SidecarUser which, Account *account, Error *error)
{
    const char *name = USERS[which].name;
    uid_t id = USERS[which].spare_id;
    if (account_find(arena, (Text){name}, "", account, error))
        return true;
    if (error->reason != REASON_MANIFEST_INVALID)
        return false;
    if (account_find(arena, (Text){arena_format(arena, "%u", id)}, "", account, error))
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "this host has no user %s, and the ID %u is another's; add that user", name,
                    id);
    *account = (Account){name, id, id, .home = "/nonexistent"};
    return true;
}

bool state_is_sidecars(Arena *arena, const char *given, Account *server)
{
    const char *folder;
    struct stat status;
    Error ignored;
    return geteuid() == 0 && state_folder_locate(arena, given, &folder, &ignored) &&
           stat(folder, &status) == 0 && status.st_uid != 0 &&
           sidecar_user_find(arena, SIDECAR_SERVER, server, &ignored) &&
           status.st_uid == server->uid;
}

bool become_for_good(const Account *user, uint64_t capabilities, Error *error)
{
    return privileges_switch(user, error) && privileges_drop(capabilities, 0, error);
}

bool act_as_state_owner(const char *given, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    Account server;
    if (!state_is_sidecars(&arena, given, &server))
        return true;
    if (setgroups(0, NULL) < 0 || setegid(server.gid) < 0 || seteuid(server.uid) < 0)
        return fail(error, REASON_AUDIT_UNAVAILABLE,
                    "cannot become %s, who has the state folder: %m; point $REACH_STATE_DIR at "
                    "another folder",
                    server.name);
    return privileges_use(PLANNING_CAPABILITIES, error);
}
