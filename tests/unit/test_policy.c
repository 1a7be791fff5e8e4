/* The LSM programs' matcher, compiled for user space, against plan_decide. */
#include <arpa/inet.h>

#include "policy/plan/decide.h"
#include "sandbox/ebpf/policy.h"
#include "support.h"

static void run_loop(__u32 rounds, long (*step)(__u32, void *), void *context, int flags)
{
    assert_int_equal(flags, 0);
    for (__u32 round = 0; round < rounds && !step(round, context);)
        round++;
}

#define bpf_loop(rounds, step, ...) run_loop(rounds, (long (*)(__u32, void *))(step), __VA_ARGS__)
#include "bpf/match.h"

#define WRITES "permission_level: write, "
#define ANY_OF(choices) (choices)[next_random() % COUNT(choices)]

enum {
    PLANS = 300,
    PATHS_FOR_A_PLAN = 300,
    DEEPEST = 5,
};

/* One policy for all plans, as a slot holds what is left of the call before. */
static Policy policy;
static GlobRules deny_rules;
static const char *policy_keys;

/* Seeded, so that a failure comes again. */
static unsigned next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005ULL + 1;
    return (unsigned)(state >> 33);
}

static const Plan *compiled(Fixture *fixture, const char *keys)
{
    const Plan *plan = plan_for(fixture, policy_keys = keys);
    if (!policy_compile(plan, &policy, &deny_rules, &fixture->error))
        assert_string_equal(fixture->error.message, "");
    return plan;
}

static Finding finding_at(const char *path)
{
    static Reading reading;
    reading.end = (__u32)snprintf(reading.text, sizeof reading.text, "%s/", path);
    match_text(&policy, &reading);
    return reading.finding;
}

static const Plan *random_plan(Fixture *fixture)
{
    static const char *const GRANTS[] = {"", ".", "data", "data/hr", "data-old, data/hr", "/tmp"};
    static const char *const PATTERNS[] = {
        "data/hr",   "data/hr/pay", "**/hr",         "**/.env",    "**/*.pem",
        "./*/hr",    "data/**/pay", "**/.git/hooks", "data/*",     "**/h*",
        "**/*a*old", "./d*a",       "**/hr/**",      "/usr/bin/x", "**/*.*.*",
    };
    Arena *arena = &fixture->arena;
    const char *draws[9];
    for (size_t i = 0; i < COUNT(draws); i++)
        draws[i] = i < 3 ? ANY_OF(GRANTS) : ANY_OF(PATTERNS);
    return compiled(
        fixture,
        arena_format(arena,
                     WRITES "sandbox: {read: [%s], write: [%s], exec: [%s], deny: ['%s', '%s'], "
                            "read_only: ['%s', '%s'], private_tmp: %s}}\n"
                            "audit: {watch: ['%s', '%s']",
                     draws[0], draws[1], draws[2], draws[3], draws[4], draws[5], draws[6],
                     !strstr(draws[0], "/tmp") && !strstr(draws[1], "/tmp") &&
                             !strstr(draws[2], "/tmp") && next_random() % 4 == 0
                         ? "true"
                         : "false",
                     draws[7], draws[8]));
}

static const char *random_path(Fixture *fixture, Arena *arena)
{
    static const char *const NAMES[] = {"data", "data",  "data-old", "hr",     "hr",    "hrx",
                                        "pay",  ".env",  "k.pem",    ".git",   "hooks", "a.b.c",
                                        "x",    "state", "m.yaml",   "passwd", "订"};
    const char *folder = fixture->folder;
    const char *starts[] = {folder,     folder, folder,     folder,  fixture->plan.scratch, "/tmp",
                            "/usr/bin", "/etc", "/dev/shm", "/proc", "/proc/self"};
    const char *path = ANY_OF(starts);
    for (unsigned depth = next_random() % DEEPEST; depth; depth--)
        path = arena_format(arena, "%s/%s", path, ANY_OF(NAMES));
    return path;
}

static void assert_agree(const char *path, const char *question, bool of_plan, bool of_policy)
{
    if (of_plan != of_policy)
        print_error("%s at %s, under %s\n", question, path, policy_keys);
    assert_int_equal(of_plan, of_policy);
}

static void paths_get_the_plans_verdict(void **state)
{
    unsigned allowed = 0, denied = 0, watched = 0;
    for (int plans = 0; plans < PLANS; plans++) {
        const Plan *plan = random_plan(*state);
        SCOPED(arena_free) Arena arena = {0};
        for (int paths = 0; paths < PATHS_FOR_A_PLAN; paths++) {
            const char *path = random_path(*state, &arena);
            Finding finding = finding_at(path);
            for (unsigned right = 1; right < RIGHTS_ALL; right <<= 1) {
                Verdict verdict = plan_decide(plan, path, right);
                assert_agree(path, arena_format(&arena, "right %u", right), verdict.is_allowed,
                             finding_allows(&finding, right));
                assert_agree(path, "the watch", verdict.is_watched,
                             verdict.is_allowed && (finding.flags & MARK_WATCHED));
                allowed += verdict.is_allowed;
                denied += verdict.deny_rule != NULL;
                watched += verdict.is_watched;
            }
        }
    }
    assert_true(allowed > PLANS && denied > PLANS && watched > PLANS);
}

static void folders_move_where_the_plan_lets_them(void **state)
{
    unsigned stay = 0, change_rules = 0;
    for (int plans = 0; plans < PLANS; plans++) {
        const Plan *plan = random_plan(*state);
        SCOPED(arena_free) Arena arena = {0};
        for (int paths = 0; paths < PATHS_FOR_A_PLAN; paths++) {
            const char *from = random_path(*state, &arena), *to = random_path(*state, &arena);
            Finding at_from = finding_at(from), at_to = finding_at(to);
            if (!finding_allows(&at_from, RIGHT_NAME))
                continue;
            assert_agree(from, "the way", plan_deny_through(plan, from), at_from.is_on_the_way);
            stay += at_from.is_on_the_way != 0;
            if (at_from.is_on_the_way || at_to.is_on_the_way || !finding_allows(&at_to, RIGHT_NAME))
                continue;
            bool keeps_rules = plan_keeps_rules(plan, from, to);
            assert_agree(from, to, keeps_rules, findings_keep_rules(&at_from, &at_to));
            change_rules += !keeps_rules;
        }
    }
    assert_true(stay > 0 && change_rules > 0);
}

static unsigned uses_of(const Peer *peer)
{
    IpPeer asked = {.port = peer->port,
                    .kinds = (peer->protocol == PROTOCOL_UDP ? RANGE_UDP : RANGE_TCP) |
                             (address_is_ipv4(&peer->address) ? RANGE_IPV4 : RANGE_IPV6)};
    memcpy(asked.address, &peer->address, sizeof asked.address);
    match_peer(&policy, &asked);
    return asked.uses;
}

static void addresses_get_the_plans_verdict(void **state)
{
    static const char *const ENDPOINTS[] = {
        "10.0.0.1:80",  "10.0.0.0/8:*", "10.0.0.128/25:443", "udp:10.0.0.1:80", "0.0.0.0:80",
        "0.0.0.0/0:80", "[::]:443",     "[::1]:80",          "[fd00::/8]:*",    "[::/0]:80",
    };
    static const char *const ADDRESSES[] = {"::ffff:10.0.0.1",
                                            "::ffff:10.0.0.127",
                                            "::ffff:10.0.0.128",
                                            "::ffff:11.0.0.1",
                                            "::ffff:0.0.0.0",
                                            "::",
                                            "::1",
                                            "::10.0.0.1",
                                            "fd12::1",
                                            "fe00::1"};
    static const unsigned PORTS[] = {1, 80, 81, 443, 65535};
    Fixture *fixture = *state;
    unsigned allowed = 0;
    for (size_t e = 0; e < COUNT(ENDPOINTS); e++) {
        const Plan *plan =
            compiled(fixture, arena_format(&fixture->arena,
                                           WRITES "sandbox: {network: ['%s'], listen: ['%s']}",
                                           ENDPOINTS[e], ENDPOINTS[COUNT(ENDPOINTS) - 1 - e]));
        for (size_t i = 0; i < 2 * COUNT(ADDRESSES) * COUNT(PORTS); i++) {
            const char *address = ADDRESSES[i / 2 % COUNT(ADDRESSES)];
            Peer peer = {i % 2 ? PROTOCOL_UDP : PROTOCOL_TCP,
                         .port = PORTS[i / 2 / COUNT(ADDRESSES)]};
            assert_int_equal(inet_pton(AF_INET6, address, &peer.address), 1);
            unsigned uses = uses_of(&peer);
            assert_agree(address, "connect", endpoint_for(plan->connects, &peer),
                         uses & MARK_CONNECT);
            assert_agree(address, "listen", endpoint_to_listen(plan, &peer), uses & MARK_LISTEN);
            allowed += uses != 0;
        }
    }
    assert_true(allowed > COUNT(ENDPOINTS));
}

static void a_plan_that_overfills_a_map_is_refused(void **state)
{
    static const struct {
        const char *key, *before, *after;
        int count;
        const char *excess;
    } CASES[] = {
        {"read", "/missing/", "", MAX_MARKS, "paths"},
        {"read", "/missing/", "-is-a-long-name-that-takes-a-node-for-each-byte", MAX_NODES / 40,
         "paths"},
        {"deny", "/missing/", "/*.pem", MAX_MACHINES + 1, "patterns"},
        {"network", "10.0.0.1:", "", MAX_RANGES + 1, "endpoints"},
    };
    Fixture *fixture = *state;
    Arena *arena = &fixture->arena;
    for (size_t i = 0; i < COUNT(CASES); i++) {
        const char *list = "";
        for (int n = 1; n <= CASES[i].count; n++)
            list = arena_join(arena, list, ", ",
                              arena_format(arena, "'%s%d%s'", CASES[i].before, n, CASES[i].after));
        const Plan *plan =
            plan_for(fixture, arena_format(arena, WRITES "sandbox: {write: [/], %s: [%s]}",
                                           CASES[i].key, list));
        assert_false(policy_compile(plan, &policy, &deny_rules, &fixture->error));
        assert_int_equal(fixture->error.reason, REASON_PROTECTION_UNAVAILABLE);
        assert_holds(fixture->error.message, CASES[i].excess);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(paths_get_the_plans_verdict),
        TEST(folders_move_where_the_plan_lets_them),
        TEST(addresses_get_the_plans_verdict),
        TEST(a_plan_that_overfills_a_map_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
