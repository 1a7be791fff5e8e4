/* A plan as the monitor gets it, from a server that may have been taken over. */
#include "policy/plan/decide.h"
#include "policy/plan/encoding.h"
#include "policy/plan/make.h"
#include "sandbox/ebpf/policy.h"
#include "support.h"

#define MANIFEST                                                                                   \
    "audit: {watch: ['**/*.key']}\n"                                                               \
    "reach:\n"                                                                                     \
    "  tools:\n"                                                                                   \
    "    - {name: t, permission_level: admin, command: [/bin/true], sandbox: {\n"                  \
    "        read: [/usr/share], deny: ['**/.env*', '!**/.env.example', /usr/share/doc],\n"        \
    "        network: ['127.0.0.1:80', 'unix:@a'], listen: ['udp:[::1]:*'], private_tmp: true,\n"  \
    "        syscalls: [ptrace], capabilities: [CAP_CHOWN]}}\n"

enum {
    KEPT_GRANTS = 8 /* the baseline's many are all alike */
};

static const Buffer *real_plan(void)
{
    static Buffer encoded;
    if (encoded.size)
        return &encoded;
    SCOPED(arena_free) Arena arena = {0};
    const Manifest *manifest = fixed_manifest(MANIFEST);
    PlanInput input = {manifest, manifest->tools.items, .id = "0-1", .state_folder = "/state"};
    Plan plan;
    expect(plan_make(&plan, &arena, &input, &(Error){0}));
    plan.grants = (Grants){plan.grants.items + plan.grants.count - KEPT_GRANTS, KEPT_GRANTS};
    plan_encode(&plan, &encoded);
    expect(plan_decode(&arena, (Bytes){encoded.data, encoded.size}, &plan));
    return &encoded;
}

static void ask_about(const Plan *plan, const char *path)
{
    for (unsigned right = 1; right <= RIGHTS_ALL; right <<= 1)
        plan_decide(plan, path, right);
    plan_deny_through(plan, path);
    plan_keeps_rules(plan, path, plan->scratch);
    endpoint_to_listen(plan, &(Peer){PROTOCOL_UNIX, .path = path});
}

static void try_bytes(Arena *arena, Bytes bytes)
{
    static Policy policy;
    static GlobRules rules;
    Plan plan;
    if (!plan_decode(arena, bytes, &plan))
        return;
    expect(plan.pinned_fd == -1 && !plan.argv.items[plan.argv.count]);
    SCOPED(buffer_free) Buffer again = {0};
    plan_encode(&plan, &again);
    expect(again.size == bytes.size && memcmp(again.data, bytes.data, bytes.size) == 0);
    ask_about(&plan, "/usr/share/doc/.env");
    for_each(grant, plan.grants)
        ask_about(&plan, grant->path);
    endpoint_for(plan.connects, &(Peer){PROTOCOL_TCP, IN6ADDR_LOOPBACK_INIT, 80});
    policy_compile(&plan, &policy, &rules, &(Error){0});
}

/* The input also serves as a mask over a real plan, so that no seed depends on the format. */
void fuzz(Arena *arena, Bytes input)
{
    const Buffer *real = real_plan();
    Bytes changed = {arena_alloc(arena, real->size), real->size};
    for (size_t i = 0; i < real->size; i++)
        changed.data[i] = (char)(real->data[i] ^ (i < input.size ? input.data[i] : 0));
    try_bytes(arena, changed);
    try_bytes(arena, input);
}
