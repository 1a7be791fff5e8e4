#include <fcntl.h>

#include "base/path.h"
#include "policy/plan/attempt.h"
#include "policy/plan/executable.h"
#include "policy/plan/syscalls.h"
#include "support.h"

#define WRITES "permission_level: write, "

static void each_level_has_its_default_limits(void **state)
{
    static const struct {
        const char *keys;
        uint64_t memory, processes, millicpus, milliseconds;
    } LEVELS[] = {
        {"permission_level: read", 512 * MIB, 128, 2000, 30000},
        {"permission_level: write", GIB, 256, 2000, 60000},
        {"permission_level: admin", 2 * GIB, 512, 4000, 300000},
        {"sandbox: {limits: {memory: 1M, timeout: none}}", MIB, 128, 2000, 0},
    };
    for (size_t i = 0; i < COUNT(LEVELS); i++) {
        const Limits *limits = &plan_for(*state, LEVELS[i].keys)->limits;
        assert_int_equal(limits->memory.value, LEVELS[i].memory);
        assert_int_equal(limits->processes.value, LEVELS[i].processes);
        assert_int_equal(limits->cpu.value, LEVELS[i].millicpus);
        assert_int_equal(limits->timeout.value, LEVELS[i].milliseconds);
    }
}

static void the_baseline_holds_no_secret_and_changes_nothing(void **state)
{
    static const char *const PRIVATE[] = {
        "/etc/shadow",
        "/etc/ssh/ssh_host_ed25519_key",
        "/etc/ssl/private/x",
        "/etc/environment",
        "/root/x",
        "/home/x",
        "/tmp/x",
        "/opt/x",
        "/usr/local/etc/x",
        "/usr/src/app/x",
        "/var/log/x",
        "/run/secrets/x",
        "/dev/mem",
        "/proc/kcore",
        "/proc/1/environ",
        "/proc/sys/kernel/x",
        "/etc/maven/settings.xml",
    };
    const Plan *plan = plan_for(*state, WRITES);
    for (size_t i = 0; i < COUNT(PRIVATE); i++)
        assert_false(plan_decide(plan, PRIVATE[i], RIGHT_READ).is_allowed);
    for_each(grant, plan->grants)
        if (grant->origin == ORIGIN_SYSTEM && (grant->rights & RIGHTS_CHANGE))
            assert_true(grant->rights == (RIGHT_READ | RIGHT_WRITE) &&
                        (path_below(grant->path, "/dev") || path_below(grant->path, "/proc/self")));
}

static void patterns_match_whole_names(void **state)
{
    static const struct {
        const char *pattern, *path;
        bool matches, passes_through;
    } CASES[] = {
        {"**/.env", "/a/b/.env", true},
        {"**/.env", "/a/.env/x", true},
        {"**/.env", "/a/.envrc"},
        {"**/.env", "/a/my.env"},
        {"**/hr/**", "/a/hr/pay", true},
        {"**/*.pem", "/a/.k.pem", true},
        {"**/.git/hooks", "/a/.git", false, true},
        {"**/.git/hooks", "/a/hooks"},
        {"/a/*.key", "/a/x.key", true},
        {"/a/*.key", "/a/b/x.key"},
        {"/a/b/", "/a", false, true},
        {"/a/b/**", "/a/b/c", true},
    };
    Fixture *fixture = *state;
    for (size_t i = 0; i < COUNT(CASES); i++) {
        Pattern pattern = pattern_parse(&fixture->arena, CASES[i].pattern);
        pattern.root = pattern.root && pattern.glob ? "/a" : pattern.root;
        assert_int_equal(pattern_matches(&pattern, CASES[i].path), CASES[i].matches);
        assert_int_equal(pattern_passes_through(&pattern, CASES[i].path), CASES[i].passes_through);
    }
}

static bool landlock_would_allow(const Plan *plan, const char *path, unsigned right)
{
    /* To Landlock, what may run may be read. That is safe only while the broker makes every open.
     */
    if (right == RIGHT_READ && !plan->brokers_every_open)
        right |= RIGHT_EXEC;
    for_each(grant, plan->grants)
        if ((grant->kernel_rights & right) && path_within(path, grant->path))
            return true;
    return false;
}

/* What makes it safe to let the kernel go on with a syscall whose path may have been swapped. */
static void landlock_never_holds_more_than_the_plan(void **state)
{
    static const char *const GRANTS[] = {"read: [.]",
                                         "exec: [.]",
                                         "exec: [data]",
                                         "write: [.]",
                                         "write: [data], read: [data/hr]",
                                         "write: [data/hr], read: [/]",
                                         "write: [data], private_tmp: true"};
    static const char *const DENY_RULES[] = {"deny: []",           "deny: [data/hr]",
                                             "deny: ['**/hr']",    "read_only: [data]",
                                             "deny: ['./*/hr']",   "read_only: ['data/**/pay']",
                                             "deny: [data/hr/pay]"};
    static const char *const PATHS[] = {"m.yaml",    "state/x",     "data/x",
                                        "data/hr/x", "data/hr/pay", "data-old/hr/x"};
    static const unsigned RIGHTS[] = {RIGHT_READ, RIGHT_LIST, RIGHT_WRITE, RIGHT_NAME};
    Fixture *fixture = *state;
    unsigned held = 0;
    for (size_t plans = 0; plans < COUNT(GRANTS) * COUNT(DENY_RULES); plans++) {
        const Plan *plan =
            plan_for(fixture, arena_format(&fixture->arena, WRITES "sandbox: {%s, %s}",
                                           GRANTS[plans % COUNT(GRANTS)],
                                           DENY_RULES[plans / COUNT(GRANTS)]));
        for (size_t i = 0; i < COUNT(PATHS) * COUNT(RIGHTS); i++) {
            const char *path = in_folder(fixture, PATHS[i % COUNT(PATHS)]);
            unsigned right = RIGHTS[i / COUNT(PATHS)];
            bool is_held = landlock_would_allow(plan, path, right);
            assert_true(!is_held || plan_decide(plan, path, right).is_allowed);
            held += is_held;
        }
    }
    assert_true(held > 0);
}

static void a_denied_read_is_never_a_probe(void **state)
{
    const Plan *plan = plan_for(*state, "sandbox: {read: [data], deny: ['**/package.json']}");
    Attempt attempt = {OPERATION_READ, in_folder(*state, "data/package.json"), "/usr/bin/node",
                       .rights = RIGHT_READ};
    assert_non_null(attempt_excuse(plan, &attempt));
    attempt.deny_rule = plan_decide(plan, attempt.target, RIGHT_READ).deny_rule;
    assert_null(attempt_excuse(plan, &attempt));
}

static void no_judged_syscall_is_on_an_allow_list(void **state)
{
    (void)state;
    for (size_t g = 0; g < SYSCALL_GROUP_COUNT; g++)
        for (size_t i = 0; i < SYSCALL_GROUPS[g].count; i++)
            assert_null(syscall_find(SYSCALL_GROUPS[g].numbers[i]));
    for (size_t i = 0; i < SYSCALL_COUNT; i++)
        assert_ptr_equal(syscall_find(SYSCALLS[i].number), &SYSCALLS[i]);
}

static void a_damaged_program_is_read_without_harm(void **state)
{
    Fixture *fixture = *state;
    Bytes program;
    assert_true(read_file(&fixture->arena, "/bin/true", 64 * MIB, &program));
    SCOPED_FD int whole = sealed_file(program.data, program.size);
    assert_true(strings_contain(executable_read(&fixture->arena, whole).libraries, "libc.so.6"));
    for (size_t at = 0; at < 1024; at++) {
        program.data[at] = (char)~program.data[at];
        SCOPED_FD int damaged = sealed_file(program.data, program.size);
        program.data[at] = (char)~program.data[at];
        Format format = executable_read(&fixture->arena, damaged).format;
        assert_true(at < 4 ? format == FORMAT_OTHER : format != FORMAT_SCRIPT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_level_has_its_default_limits),
        TEST(the_baseline_holds_no_secret_and_changes_nothing),
        TEST(patterns_match_whole_names),
        TEST(landlock_never_holds_more_than_the_plan),
        TEST(a_denied_read_is_never_a_probe),
        TEST(no_judged_syscall_is_on_an_allow_list),
        TEST(a_damaged_program_is_read_without_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
