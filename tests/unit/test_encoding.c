/* Plans as bytes. */
#include "policy/plan/describe.h"
#include "policy/plan/encoding.h"
#include "support.h"

#define RUNS "command: [/bin/true, 'a b', ''], "
#define RICH                                                                                       \
    RUNS "permission_level: admin, cwd: data, sandbox: {write: [data], exec: [data-old], "         \
         "deny: ['**/.env*', '!**/.env.example', data/hr], read_only: ['**/.git/hooks'], "         \
         "network: ['localhost:80', 'udp:10.0.0.0/8:1-9', 'unix:@a'], listen: ['unix:./s'], "      \
         "private_tmp: true, syscalls: [ptrace], capabilities: [CAP_CHOWN], env: {A: b}, "         \
         "allow_missing: [cpu]}"

static Bytes encoded(Arena *arena, const Plan *plan)
{
    SCOPED(buffer_free) Buffer buffer = {0};
    plan_encode(plan, &buffer);
    return (Bytes){memcpy(arena_alloc(arena, buffer.size + 1), buffer.data, buffer.size),
                   buffer.size};
}

static void real_plans_come_back_whole(void **state)
{
    static const char *const TOOLS[] = {RUNS "sandbox: {read: [data]}", RICH};
    Fixture *fixture = *state;
    for (size_t i = 0; i < COUNT(TOOLS); i++) {
        const Plan *plan = plan_for(fixture, TOOLS[i]);
        Bytes bytes = encoded(&fixture->arena, plan);
        Plan decoded;
        assert_true(plan_decode(&fixture->arena, bytes, &decoded));
        assert_int_equal(decoded.pinned_fd, -1);
        assert_null(decoded.argv.items[decoded.argv.count]);
        assert_null(decoded.environment.items[decoded.environment.count]);

        const Manifest *manifest = &fixture->manifest;
        SCOPED_JSON json_t *before = plan_json(plan, manifest, manifest->tools.items);
        SCOPED_JSON json_t *after = plan_json(&decoded, manifest, manifest->tools.items);
        assert_true(json_equal(before, after));
        Bytes again = encoded(&fixture->arena, &decoded);
        assert_int_equal(again.size, bytes.size);
        assert_memory_equal(again.data, bytes.data, bytes.size);
    }
}

static void too_few_or_too_many_bytes_are_refused(void **state)
{
    Fixture *fixture = *state;
    Bytes bytes = encoded(&fixture->arena, plan_for(fixture, RICH));
    for (size_t size = 0; size <= bytes.size + 1; size++) {
        SCOPED(arena_free) Arena arena = {0};
        Plan decoded;
        assert_int_equal(plan_decode(&arena, (Bytes){bytes.data, size}, &decoded),
                         size == bytes.size);
    }
}

static void a_plan_carries_the_files_that_its_caller_names(void **state)
{
    Fixture *fixture = *state;
    const char *script = in_folder(fixture, "data/script");
    SCOPED_STREAM FILE *file = fopen(script, "w");
    assert_true(file && load_tool(fixture, "sandbox: {read: [data]}"));
    PlanInput input = {
        &fixture->manifest,
        fixture->manifest.tools.items,
        {.command = {(const char *[]){"/bin/true", script}, 2}, .has_arguments = true},
        .id = "0",
        .state_folder = in_folder(fixture, "state"),
        .finds_named_files = true};
    Plan plan;
    assert_true(plan_make(&plan, &fixture->arena, &input, &fixture->error));
    assert_true(plan_decode(&fixture->arena, encoded(&fixture->arena, &plan), &plan));
    assert_int_equal(unlink(script), 0);
    SCOPED_JSON json_t *files = plan_named_files(&plan);
    assert_string_equal(json_text_at(files, script), digest_of("", 0).hex);
    assert_int_equal(plan.command_versions.count, 1);
}

#define assert_refused(change)                                                                     \
    do {                                                                                           \
        Plan plan;                                                                                 \
        assert_true(plan_decode(arena, bytes, &plan));                                             \
        (change);                                                                                  \
        assert_false(plan_decode(arena, encoded(arena, &plan), &plan));                            \
    } while (0)

static void an_unsafe_plan_is_refused(void **state)
{
    Fixture *fixture = *state;
    Arena *arena = &fixture->arena;
    Bytes bytes = encoded(arena, plan_for(fixture, RICH));
    assert_refused(plan.id = "../a");
    assert_refused(plan.executable = NULL);
    assert_refused(plan.argv.count = 0);
    assert_refused(plan.environment.items[0] = "PATH");
    assert_refused(plan.cwd = NULL);
    assert_refused(plan.layout = LAYOUT_SHARED + 1);
    assert_refused(memset(&plan.reads_unseen, 2, 1));
    assert_refused(plan.grants.items[0].path = "relative");
    assert_refused(plan.grants.items[0].rights = RIGHTS_ALL + 1);
    assert_refused(plan.deny_rules.items[0].pattern = (Pattern){0});
    assert_refused(plan.connects.items[0].prefix = ADDRESS_BITS + 1);
    assert_refused(plan.listens.items[0].name = NULL);
    assert_refused(plan.declared.capabilities.items[0].value = -1);
    assert_refused(plan.account.uid = (uid_t)-1); /* to setresuid(), "stay as you are" */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(real_plans_come_back_whole),
        TEST(too_few_or_too_many_bytes_are_refused),
        TEST(a_plan_carries_the_files_that_its_caller_names),
        TEST(an_unsafe_plan_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
