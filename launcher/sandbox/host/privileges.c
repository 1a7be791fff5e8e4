#include "sandbox/host/privileges.h"

#include <grp.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

#define NO_ROOT_POWERS (SECBIT_NOROOT | SECBIT_NOROOT_LOCKED)

typedef struct {
    uint64_t effective;
    uint64_t permitted;
    uint64_t inheritable;
} Sets;

static Sets own_sets(void)
{
    struct __user_cap_data_struct halves[2] = {0};
    syscall(SYS_capget, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3}, halves);
    return (Sets){halves[0].effective | (uint64_t)halves[1].effective << 32,
                  halves[0].permitted | (uint64_t)halves[1].permitted << 32,
                  halves[0].inheritable | (uint64_t)halves[1].inheritable << 32};
}

static bool set_own(Sets sets)
{
    struct __user_cap_data_struct halves[2];
    for (int i = 0; i < 2; i++)
        halves[i] = (struct __user_cap_data_struct){(__u32)(sets.effective >> 32 * i),
                                                    (__u32)(sets.permitted >> 32 * i),
                                                    (__u32)(sets.inheritable >> 32 * i)};
    return syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3},
                   halves) == 0;
}

static bool cannot_drop(Error *error)
{
    return fail(error, REASON_PROTECTION_UNAVAILABLE,
                "isolation: cannot drop privileges: %m; let the launcher use prctl, capset and "
                "setresuid");
}

uint64_t privileges_held(void)
{
    return own_sets().permitted;
}

bool privileges_include(cap_value_t capability)
{
    return own_sets().effective & CAPABILITY(capability);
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

bool privileges_switch(const Account *account, Error *error)
{
    uid_t uid = account->uid;
    gid_t gid = account->gid;
    if (!account->name)
        return true;
    if (prctl(PR_SET_KEEPCAPS, 1) < 0 ||
        setgroups(account->groups.count, account->groups.items) < 0 ||
        setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0)
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "isolation: cannot switch to the user %s: %m; let Reach use setgroups, "
                    "setresgid and setresuid, where that user's IDs are mapped",
                    account->name);
    return privileges_use(ALL_CAPABILITIES, error);
}

bool privileges_use(uint64_t capabilities, Error *error)
{
    Sets sets = own_sets();
    if (sets.effective == (sets.permitted & capabilities))
        return true;
    sets.effective = sets.permitted & capabilities;
    return set_own(sets) || cannot_drop(error);
}

bool privileges_narrow(uint64_t capabilities, Error *error)
{
    uint64_t kept = privileges_held() & capabilities;
    return set_own((Sets){kept, kept}) || cannot_drop(error);
}

/* Without CAP_SETPCAP these stay as they are, and no_new_privs makes them useless. */
bool privileges_lower_ceiling(uint64_t handed_on, Error *error)
{
    if (!privileges_include(CAP_SETPCAP))
        return true;
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
        if (!(handed_on & CAPABILITY(capability)) && prctl(PR_CAPBSET_READ, capability) != 0 &&
            prctl(PR_CAPBSET_DROP, capability) < 0)
            return cannot_drop(error);
    return prctl(PR_SET_SECUREBITS, (unsigned long)prctl(PR_GET_SECUREBITS) | NO_ROOT_POWERS) ==
               0 ||
           cannot_drop(error);
}

static bool hand_on(uint64_t capabilities)
{
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
        if ((capabilities & CAPABILITY(capability)) &&
            prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0) < 0)
            return false;
    return true;
}

static bool can_regain(uint64_t kept)
{
    Sets wider = own_sets();
    wider.effective = wider.permitted |= CAPABILITY(CAP_SYS_ADMIN) | CAPABILITY(CAP_SETUID);
    if ((wider.permitted != kept && set_own(wider)) || privileges_held() != kept)
        return true;
    return (geteuid() != 0 && !(kept & CAPABILITY(CAP_SETUID)) && setuid(0) == 0) ||
           (getegid() != 0 && !(kept & CAPABILITY(CAP_SETGID)) && setgid(0) == 0);
}

bool privileges_drop(uint64_t kept, uint64_t handed_on, Error *error)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    kept &= privileges_held();
    if (!privileges_use(ALL_CAPABILITIES, error) || !privileges_lower_ceiling(handed_on, error) ||
        setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0 ||
        !set_own((Sets){kept, kept, handed_on}) || !hand_on(handed_on) ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return cannot_drop(error);
    return !can_regain(kept) ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "isolation: privileges could be regained after they were dropped; report this as a "
                "bug");
}

uint64_t privileges_to_watch(const Plan *plan)
{
    bool changes_ids = plan->capabilities & (CAPABILITY(CAP_SETUID) | CAPABILITY(CAP_SETGID));
    return plan->capabilities |
           (changes_ids ? CAPABILITY(CAP_KILL) | CAPABILITY(CAP_SYS_PTRACE) : 0);
}
