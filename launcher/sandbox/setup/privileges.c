#include "sandbox/setup/privileges.h"

#include <grp.h>
#include <linux/securebits.h>
#include <sys/prctl.h>

#include "base/cleanup.h"

#define NO_ROOT_POWERS (SECBIT_NOROOT | SECBIT_NOROOT_LOCKED)

static void free_capabilities(cap_t *capabilities)
{
    cap_free(*capabilities);
}

static bool is_planned(const Plan *plan, cap_value_t capability)
{
    return plan->capabilities >> capability & 1;
}

static void add_planned(const Plan *plan, cap_t capabilities, cap_flag_t set)
{
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
        if (is_planned(plan, capability))
            cap_set_flag(capabilities, set, 1, &capability, CAP_SET);
}

bool privileges_include(cap_value_t capability)
{
    SCOPED(free_capabilities) cap_t own = cap_get_proc();
    cap_flag_value_t value = CAP_CLEAR;
    return own && cap_get_flag(own, capability, CAP_EFFECTIVE, &value) == 0 && value == CAP_SET;
}

bool privileges_check(const Plan *plan, Error *error)
{
    for_each(capability, plan->declared.capabilities)
        if (!privileges_include(capability->value)) {
            char *name = cap_to_name(capability->value);
            error_set(error, REASON_PROTECTION_UNAVAILABLE, capability->line,
                      "the launcher does not have %s to hand on; run it as root, or remove that "
                      "from `sandbox.capabilities`",
                      name);
            cap_free(name);
            return false;
        }
    return !plan->account.name ||
           (privileges_include(CAP_SETUID) && privileges_include(CAP_SETGID)) ||
           fail_at(error, REASON_PROTECTION_UNAVAILABLE, plan->declared.user_line,
                   "the launcher may not switch to the user %s; run it as root, or remove "
                   "`sandbox.user`",
                   plan->account.name);
}

/* Without CAP_SETPCAP these stay as they are, and no_new_privs makes them useless. */
static bool lower_ceiling(const Plan *plan)
{
    if (!privileges_include(CAP_SETPCAP))
        return true;
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
        if (!is_planned(plan, capability) && cap_drop_bound(capability) < 0)
            return false;
    return cap_set_secbits(cap_get_secbits() | NO_ROOT_POWERS) == 0;
}

static bool switch_user(const Account *account, uid_t saved_uid, gid_t saved_gid)
{
    return !account->name || (setgroups(account->groups.count, account->groups.items) == 0 &&
                              setresgid(account->gid, account->gid, saved_gid) == 0 &&
                              setresuid(account->uid, account->uid, saved_uid) == 0);
}

static bool keep_only_planned(const Plan *plan)
{
    SCOPED(free_capabilities) cap_t kept = allocated(cap_init());
    add_planned(plan, kept, CAP_PERMITTED);
    add_planned(plan, kept, CAP_EFFECTIVE);
    add_planned(plan, kept, CAP_INHERITABLE);
    if (cap_set_proc(kept) < 0)
        return false;
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
        if (is_planned(plan, capability) && cap_set_ambient(capability, CAP_SET) < 0)
            return false;
    return true;
}

bool privileges_drop(const Plan *plan, Error *error)
{
    const Account *account = &plan->account;
    if (!lower_ceiling(plan) || (account->name && prctl(PR_SET_KEEPCAPS, 1) < 0) ||
        !switch_user(account, account->uid, account->gid) || !keep_only_planned(plan) ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "isolation: cannot drop privileges: %m; let the launcher use prctl, capset and "
                    "setresuid");
    bool should_stay = account->name && account->uid != 0 && !is_planned(plan, CAP_SETUID);
    return !should_stay || setuid(0) < 0 ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "isolation: root could be regained after the switch to %s; report this as a bug",
                account->name);
}

bool privileges_raise(const Plan *plan, bool fully)
{
    SCOPED(free_capabilities) cap_t own = cap_get_proc();
    if (!own)
        return false;
    cap_clear_flag(own, CAP_EFFECTIVE);
    if (fully)
        cap_fill(own, CAP_EFFECTIVE, CAP_PERMITTED);
    else
        add_planned(plan, own, CAP_EFFECTIVE);
    return cap_set_proc(own) == 0;
}

bool privileges_assume(const Plan *plan, SavedPrivileges *saved, Error *error)
{
    *saved = (SavedPrivileges){cap_get_proc(), geteuid(), getuid(), getegid(), getgid()};
    if (saved->capabilities && switch_user(&plan->account, saved->uid, saved->gid) &&
        privileges_raise(plan, false))
        return true;
    return fail(error, REASON_PROTECTION_UNAVAILABLE,
                "files: the supervisor cannot take on the tool's identity: %m; let it use capset "
                "and setresuid");
}

/* All that follows is tidying up, which a failure here can only leave to the next call. */
void privileges_resume(const Plan *plan, SavedPrivileges *saved)
{
    if (!saved->capabilities)
        return;
    if (!plan->account.name || (setresuid(saved->real_uid, saved->uid, saved->uid) == 0 &&
                                setresgid(saved->real_gid, saved->gid, saved->gid) == 0))
        cap_set_proc(saved->capabilities);
    cap_free(saved->capabilities);
    saved->capabilities = NULL;
}
