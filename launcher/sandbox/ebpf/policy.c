#include "sandbox/ebpf/policy.h"

#include <linux/capability.h>
#include <sys/syscall.h>

#include "base/strings.h"
#include "policy/plan/decide.h"
#include "sandbox/ebpf/glob.h"

/* Each could show a file under another path than the plan's. */
static const int MOUNTING_SYSCALLS[] = {SYS_mount,   SYS_move_mount, SYS_umount2, SYS_pivot_root,
                                        SYS_unshare, SYS_setns,      SYS_clone};

typedef struct {
    const Plan *plan;
    Policy *policy;
    GlobRules *deny_rules;
    unsigned node_count;
    unsigned mark_count;
    unsigned machine_count;
    const char *excess; /* what the plan has too much of */
    Mark discarded;
} Compiler;

static PathNode *child_for(Compiler *compiler, PathNode *parent, char byte)
{
    PathNode *nodes = compiler->policy->nodes;
    __u16 *link = &parent->child;
    while (*link && nodes[*link].byte != (__u8)byte)
        link = &nodes[*link].sibling;
    if (!*link && compiler->node_count < MAX_NODES) {
        *link = (__u16)compiler->node_count++;
        nodes[*link] = (PathNode){.byte = (__u8)byte};
    }
    return *link ? &nodes[*link] : NULL;
}

static Mark *mark_of(Compiler *compiler, PathNode *node)
{
    if (node && !node->mark && compiler->mark_count < MAX_MARKS) {
        node->mark = (__u16)compiler->mark_count++;
        compiler->policy->marks[node->mark] = (Mark){0};
    }
    if (node && node->mark)
        return &compiler->policy->marks[node->mark];
    compiler->excess = "paths";
    return &compiler->discarded;
}

/* `on_the_way` are flags for the path and each folder above it. */
static Mark *mark_at(Compiler *compiler, const char *path, __u16 on_the_way)
{
    PathNode *node = compiler->policy->nodes;
    for (const char *at = equal(path, "/") ? "" : path; node; at++) {
        node = child_for(compiler, node, (char)(*at ?: '/'));
        if (on_the_way && (!*at || *at == '/'))
            mark_of(compiler, node)->flags |= on_the_way;
        if (!*at)
            break;
    }
    return mark_of(compiler, node);
}

static void add_grant(Compiler *compiler, const Grant *grant)
{
    bool is_private = grant->origin == ORIGIN_PRIVATE;
    Mark *mark = mark_at(compiler, grant->path,
                         plan_shows_through(compiler->plan, grant) ? MARK_LEADS_TO_SHOWN : 0);
    Rights *rights = is_private ? &mark->of_private : &mark->of_host;
    /* A granted folder's own name is its parent's to change. */
    rights->here |= (__u8)(grant->rights & ~(unsigned)RIGHT_NAME);
    rights->below |= grant->extent == EXTENT_FILE ? 0 : (__u8)grant->rights;
    mark->flags |= is_private ? MARK_PRIVATE : MARK_OF_HOST;
    mark->flags |= grant->origin == ORIGIN_MANIFEST ? MARK_OF_MANIFEST : 0;
}

static bool have_same_effect(const Machine *a, const Machine *b)
{
    return a->withheld == b->withheld && a->at_any_depth == b->at_any_depth &&
           a->has_root == b->has_root && a->is_declared == b->is_declared &&
           a->spans_folders == b->spans_folders && a->is_exact == b->is_exact && !a->exceptions;
}

/* The exceptions hold for all of a machine's globs, so such a pattern has one to itself. */
static int add_with_exceptions(Machine *machine, const Pattern *pattern)
{
    if (pattern->exceptions.count && machine->ends)
        return -1;
    int end = machine_add(machine, pattern->glob);
    for_each(exception, pattern->exceptions) {
        int bit = machine_add(machine, *exception);
        if (bit < 0)
            return -1;
        machine->exceptions |= 1ULL << bit;
    }
    return end;
}

/* `deny_rule` is NULL for a watch. */
static void add_glob(Compiler *compiler, Mark *root, const Pattern *pattern,
                     const DenyRule *deny_rule)
{
    Machine *machines = compiler->policy->machines;
    const Machine empty = {.withheld = deny_rule ? (__u8)deny_rule->rights : 0,
                           .at_any_depth = pattern->at_any_depth,
                           .has_root = pattern->root != NULL,
                           .is_declared = deny_rule && deny_rule->is_declared,
                           .spans_folders = pattern->spans_folders,
                           .is_exact = pattern->is_exact};
    compiler->policy->has_declared_globs |= empty.is_declared;
    for (unsigned i = 0; i < MAX_MACHINES && i <= compiler->machine_count; i++) {
        bool is_new = i == compiler->machine_count;
        if (is_new) {
            machines[compiler->machine_count++] = empty;
            root->machines |= 1U << i;
        }
        int end = (root->machines >> i & 1) && have_same_effect(&machines[i], &empty)
                      ? add_with_exceptions(&machines[i], pattern)
                      : -1;
        if (end >= 0) {
            compiler->deny_rules->at[i][end] = deny_rule;
            return;
        }
        if (is_new)
            break;
    }
    compiler->excess = "patterns with `*`, or too long a one,";
}

static void add_pattern(Compiler *compiler, const Pattern *pattern, const DenyRule *deny_rule)
{
    Mark *root = mark_at(compiler, pattern->root ?: "/",
                         deny_rule && pattern->root ? MARK_LEADS_TO_DENIED : 0);
    if (pattern->glob)
        add_glob(compiler, root, pattern, deny_rule);
    else if (deny_rule)
        root->withheld |= (__u8)deny_rule->rights;
    else
        root->flags |= MARK_WATCHED;
}

/* To listen on every address covers each single one, and `*` a port of the kernel's choosing. */
static void widen_for_listening(Range *range, const Endpoint *endpoint)
{
    const Address any_ipv4 = address_from_ipv4((struct in_addr){INADDR_ANY});
    if (address_in_range(&in6addr_any, &endpoint->address, endpoint->prefix))
        range->kinds |= RANGE_IPV4;
    if ((range->kinds & RANGE_IPV4) &&
        ((range->kinds & RANGE_IPV6) ||
         address_in_range(&any_ipv4, &endpoint->address, endpoint->prefix)))
        memset(range->mask, 0, sizeof range->mask);
    if (range->first_port == 1 && range->last_port == UINT16_MAX)
        range->first_port = 0;
}

static Range range_of(const Endpoint *endpoint, __u16 use)
{
    Range range = {.first_port = (__u16)endpoint->first_port,
                   .last_port = (__u16)endpoint->last_port,
                   .kinds = (endpoint->protocol == PROTOCOL_UDP ? RANGE_UDP : RANGE_TCP) |
                            (address_is_ipv4(&endpoint->address) ? RANGE_IPV4 : RANGE_IPV6),
                   .use = use};
    memcpy(range.address, &endpoint->address, sizeof range.address);
    for (unsigned bit = 0; bit < endpoint->prefix; bit++)
        range.mask[bit / 32] |= htonl(0x80000000U >> bit % 32);
    if (use == MARK_LISTEN)
        widen_for_listening(&range, endpoint);
    return range;
}

static void add_endpoints(Compiler *compiler, Endpoints endpoints, __u16 use)
{
    Policy *policy = compiler->policy;
    for_each(endpoint, endpoints) {
        if (endpoint->protocol == PROTOCOL_UNIX)
            mark_at(compiler, endpoint->name, 0)->flags |= use;
        else if (policy->range_count < MAX_RANGES)
            policy->ranges[policy->range_count++] = range_of(endpoint, use);
        else
            compiler->excess = "endpoints";
    }
}

static bool check_holds(const Plan *plan, Error *error)
{
    for (size_t i = 0; i < COUNT(MOUNTING_SYSCALLS); i++)
        if (plan_names_syscall(plan, MOUNTING_SYSCALLS[i]))
            return fail_at(error, REASON_PROTECTION_UNAVAILABLE, plan->declared.line,
                           "files: the ebpf enforcer goes by path, and `sandbox.syscalls` lets the "
                           "tool change mounts or namespaces; use --enforcer landlock or auto");
    const PinnedFile *file = plan_writable_pin(plan);
    return !file ||
           fail_at(error, REASON_PROTECTION_UNAVAILABLE, plan->declared.line,
                   "files: the ebpf enforcer would mount a fixed copy on %s, which the "
                   "tool may write; make it `read_only`, or use --enforcer landlock or auto",
                   file->path);
}

bool policy_compile(const Plan *plan, Policy *policy, GlobRules *deny_rules, Error *error)
{
    Compiler compiler = {plan, policy, deny_rules, .node_count = 1, .mark_count = 1};
    memset(policy, 0, offsetof(Policy, ranges));
    policy->nodes[0] = (PathNode){0};
    policy->marks[0] = (Mark){0};
    policy->pinned_fd = plan->pinned_fd;
    policy->may_set_id = plan->capabilities >> CAP_FSETID & 1;
    policy->may_make_devices = plan->capabilities >> CAP_MKNOD & 1;
    policy->stops_at_refusal = plan->declared.on_violation == ON_VIOLATION_KILL;

    for_each(grant, plan->grants)
        if (!grant->is_part)
            add_grant(&compiler, grant);
    for_each(deny_rule, plan->deny_rules)
        add_pattern(&compiler, &deny_rule->pattern, deny_rule);
    for_each(watch, plan->watches)
        add_pattern(&compiler, watch, NULL);
    for_each(file, plan->pinned_files)
        if (equal(file->path, plan->program_file ?: "")) {
            mark_at(&compiler, file->path, 0)->flags |= MARK_PINNED;
            policy->has_pinned_script = true;
        }
    add_endpoints(&compiler, plan->connects, MARK_CONNECT);
    for_each(route, plan->routes)
        add_endpoints(&compiler, (Endpoints){&route->endpoint, 1}, MARK_GUARDED);
    add_endpoints(&compiler, plan->listens, MARK_LISTEN);
    add_endpoints(&compiler, plan->watched_peers, MARK_WATCHED_PEER);

    if (compiler.excess)
        return fail_at(error, REASON_PROTECTION_UNAVAILABLE, plan->declared.line,
                       "the plan has too many %s for the maps of the ebpf enforcer; name fewer, or "
                       "use --enforcer landlock or auto",
                       compiler.excess);
    return check_holds(plan, error);
}
