#include "server/socket/separation.h"

#include <fcntl.h>
#include <grp.h>

#include "base/path.h"
#include "call/users.h"
#include "sandbox/host/privileges.h"
#include "state/handover.h"

bool sidecar_separates(void)
{
    return geteuid() == 0 || privileges_include(CAP_SETUID);
}

static bool may_use(const Account *user, const char *path, int mode)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    bool may = setegid(user->gid) == 0 && seteuid(user->uid) == 0 &&
               faccessat(AT_FDCWD, path, mode, AT_EACCESS) == 0;
    int cause = errno;
    if (seteuid(uid) < 0 || setegid(gid) < 0)
        _exit(EXIT_REACH_FAILED);
    errno = cause;
    return may;
}

/* Before anything has changed hands. */
static bool check_reach(Server *server, const Account *user, Error *error)
{
    const char *state = server->host.state_folder;
    const char *above = path_parent(&server->arena, path_real(&server->arena, state));
    if (setgroups(user->groups.count, user->groups.items) < 0 || !may_use(user, "/", X_OK))
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "the sidecar cannot become the user %s: %m; give it CAP_SETUID and CAP_SETGID, "
                    "or start it as an ordinary user",
                    user->name);
    if (!may_use(user, server->manifest.file, R_OK) ||
        !may_use(user, server->manifest.folder, X_OK))
        return fail(
            error, REASON_MANIFEST_INVALID,
            "the sidecar's server runs as %s, who cannot read %s: %m; let the group %u read "
            "it and enter its folders",
            user->name, server->manifest.file, user->gid);
    mode_t mask = umask(S_IWGRP | S_IWOTH);
    make_folders(above, ACCESSPERMS);
    umask(mask);
    return (may_use(user, above, X_OK) &&
            (access(state, F_OK) < 0 || may_use(user, state, F_OK))) ||
           fail(error, REASON_AUDIT_UNAVAILABLE,
                "the sidecar's server runs as %s, who cannot get to the state folder %s: %m; move "
                "that to /var/lib/reach, and point $REACH_STATE_DIR there",
                user->name, state);
}

static bool take_ids(const Account *user, UserIds *ids, Error *error)
{
    if (user->groups.count > MOST_GROUPS)
        return fail(error, REASON_USAGE, "the user %s has over %d groups; take it out of some",
                    user->name, MOST_GROUPS);
    *ids = (UserIds){user->uid, user->gid};
    for_each(group, user->groups)
        ids->groups[ids->group_count++] = *group;
    return true;
}

static bool start_monitor(Server *server, const Account *user, Error *error)
{
    const Host *host = &server->host;
    const Account *tools = host->sidecar.tool_account;
    MonitorSettings settings = {
        .is_for_server = true, .is_for_sidecar = true, .allow_missing = host->allow_missing};
    if (!take_ids(user, &settings.server, error) || !take_ids(tools, &settings.tools, error))
        return false;
    monitor_open(&server->monitor, settings,
                 TEXTS(host->cgroup, server->manifest.file, host->state_folder,
                       host->sidecar.socket, tools->name, tools->home));
    return server_share_manifest(server, &server->manifest, error);
}

bool sidecar_separate(Server *server, Error *error)
{
    Account user;
    if (!sidecar_user_find(&server->arena, SIDECAR_SERVER, &user, error))
        return false;
    if (user.uid == 0 || user.uid == server->host.sidecar.tool_account->uid)
        return fail(error, REASON_USAGE,
                    "the user reach is the sidecar's server, and can be neither root nor the "
                    "--tool-user; give each an ID of its own");
    if (user.uid == SPARE_SERVER_ID)
        server_log_line("warning: this host has no user reach, so the sidecar takes IDs without a "
                        "name; run systemd-sysusers, or add the users reach and reach-tool");
    server->host.sidecar.uid = user.uid;
    return check_reach(server, &user, error) && start_monitor(server, &user, error) &&
           state_hand_over(server->host.state_folder, SPARE_SERVER_ID, user.uid, user.gid, error) &&
           become_for_good(&user, 0, error);
}
