/* Whether a sandbox that was made by one plan is the one that another would get. */
#include "base/text.h"
#include "plan/plan.h"

static bool grants_are_alike(const Plan *a, const Plan *b)
{
    for (size_t i = 0; i < a->grants.count && i < b->grants.count; i++) {
        const Grant *one = &a->grants.items[i];
        const Grant *other = &b->grants.items[i];
        if (!equal(one->path, other->path) || one->origin != other->origin ||
            one->extent != other->extent || one->kernel_rights != other->kernel_rights ||
            one->device != other->device || one->inode != other->inode)
            return false;
    }
    return a->grants.count == b->grants.count;
}

static bool homes_are_alike(const Plan *a, const Plan *b)
{
    for (size_t i = 0; i < a->home_files.count && i < b->home_files.count; i++) {
        const PinnedFile *one = &a->home_files.items[i];
        const PinnedFile *other = &b->home_files.items[i];
        if (!equal(one->path, other->path) || one->is_link != other->is_link ||
            one->content.size != other->content.size ||
            memcmp(one->content.data, other->content.data, one->content.size) != 0)
            return false;
    }
    return a->home_files.count == b->home_files.count;
}

static bool accounts_are_alike(const Account *a, const Account *b)
{
    return !a->name == !b->name && a->uid == b->uid && a->gid == b->gid &&
           a->groups.count == b->groups.count &&
           (!a->groups.count ||
            memcmp(a->groups.items, b->groups.items, a->groups.count * sizeof(gid_t)) == 0);
}

/* A pinned program is a descriptor, and unseen reads need covers and a rule for the input. */
bool plan_can_be_ahead(const Plan *plan)
{
    return plan->layout == LAYOUT_NAMESPACES && plan->cwd && plan->pinned_fd < 0 &&
           !plan->reads_unseen;
}

/* The limits, the level and the capabilities are the tool's, and each private folder is a grant. */
bool plans_confine_alike(const Plan *a, const Plan *b)
{
    return plan_can_be_ahead(a) && plan_can_be_ahead(b) && a->tool == b->tool &&
           equal(a->cwd, b->cwd) && a->enters_cwd == b->enters_cwd &&
           accounts_are_alike(&a->account, &b->account) && grants_are_alike(a, b) &&
           homes_are_alike(a, b);
}
