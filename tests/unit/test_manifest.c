#include "policy/manifest/endpoint.h"
#include "policy/yaml/tree.h"
#include "support.h"

typedef struct {
    const char *text;
    const char *message;
} Mistake;

static void a_mistake_in_a_tool_is_named(void **state)
{
    static const Mistake MISTAKES[] = {
        {"sandbx: {}", "m.yaml:3: unknown key `sandbx` in a tool; did you mean `sandbox`?"},
        {"read: [x]", "it belongs under `sandbox`"},
        {"name: u", "duplicate key"},
        {"operation: read, permission_level: read", "duplicate key"},
        {"permission_level: wrte", "did you mean `write`?"},
        {"source: orders", "no data source `orders`"},
        {"scan: {accept: [{call: unlink}]}", "has no `reason`"},
        {"rate_limit: 10", "such as 10/minute"},
        {"sandbox: {write: [x]}", "either declare `permission_level: write`, or remove"},
        {"sandbox: {network: [\"a:1\"]}", "data source"},
        {"permission_level: write, side_effect: false, sandbox: {write: [x]}",
         "`side_effect: true`"},
        {"circuit_breaker: {failures: 3}", "no `cool_down`"},
        {"sandbox: {syscalls: [ptrace]}", "permission_level: admin"},
        {"sandbox: {capabilities: [CAP_CHWON]}", "did you mean `CAP_CHOWN`?"},
        {"command: ls -l", "write a list"},
        {"sha256: abc", "64 hex digits"},
        {"sandbox: {read: [$HOME/x]}", "does not expand"},
        {"sandbox: {read: [\"data/*.db\"]}", "name the folder"},
        {"sandbox: {deny: [\"*.pem\"]}", "ambiguous"},
        {"sandbox: {limits: {timeout: 30}}", "with its unit"},
        {"sandbox: {env: {REACH_ID: x}}", "set by Reach"},
        {"input_schema: {oneOf: []}", "oneOf"},
    };
    Fixture *fixture = *state;
    for (size_t i = 0; i < COUNT(MISTAKES); i++) {
        assert_false(load_tool(fixture, MISTAKES[i].text));
        assert_holds(fixture->error.message, MISTAKES[i].message);
    }
}

static void a_mistake_in_the_file_is_named(void **state)
{
    static const Mistake MISTAKES[] = {
        {"", "m.yaml:1:"},
        {"reach:\n\ttools: []\n", "tab"},
        {"reach:\n\xc2\xa0\xc2\xa0tools: []\n", "no-break space"},
        {"reach: {tools: [{name: a}, {name: a}]}", "duplicate tool"},
        {"reach: {tools: [{name: a}]}\n---\nreach: {}", "document"},
        {"reach: {tools: *missing}", "missing"},
        {"reach: &loop {tools: [*loop]}", "loop"},
        {"version: \"2.0\"", "upgrade"},
        {"# caf\xe9\nreach: {}", "UTF-8"},
    };
    Fixture *fixture = *state;
    for (size_t i = 0; i < COUNT(MISTAKES); i++) {
        assert_false(load(fixture, MISTAKES[i].text));
        assert_holds(fixture->error.message, MISTAKES[i].message);
    }
}

static void an_own_key_beats_a_merged_one(void **state)
{
    Fixture *fixture = *state;
    assert_true(load(fixture, "x-shared: &shared {operation: write, require_approval: no, cwd: a}\n"
                              "reach:\n"
                              "  tools:\n"
                              "    - {name: a, <<: *shared}\n"
                              "    - {<<: [*shared], name: b, permission_level: read}\n"));
    const Tool *tools = fixture->manifest.tools.items;
    assert_true(tools[0].level.value == LEVEL_WRITE && tools[0].side_effect.value);
    assert_true(tools[1].level.value == LEVEL_READ && !tools[1].side_effect.value);
    assert_string_equal(tools[1].run.cwd.text, "a");
}

static void depth_and_aliases_have_limits(void **state)
{
    Fixture *fixture = *state;
    const char *bomb = "x-0: &n0 [a, a, a, a, a, a, a, a]\n";
    for (int level = 1; level < 20; level++)
        bomb = arena_format(&fixture->arena, "%sx-%d: &n%d [*n%d, *n%d, *n%d]\n", bomb, level,
                            level, level - 1, level - 1, level - 1);
    assert_false(load(fixture, bomb));
    assert_holds(fixture->error.message, "alias");

    char *deep = arena_alloc(&fixture->arena, 100001);
    assert_false(load(fixture, memset(deep, '[', 100000)));
    assert_holds(fixture->error.message, arena_format(&fixture->arena, "%d", TREE_MAX_DEPTH));
}

static void endpoints_are_read_strictly(void **state)
{
    static const char *const GOOD[] = {
        "a.example:443", "10.1.0.0/16:5432", "udp:127.0.0.1:8125", "[fd00::]/8:1-9",
        "[::1]:*",       "unix:./db.sock",   "unix:@name",         "https://a.example:443"};
    static const char *const BAD[] = {
        "a.example",     "ftp://a.example:21", "::1:80",       "a*.example:443", "a:0",   "a:65536",
        "10.0.0.0/33:1", "127.1:80",           "010.0.0.1:80", "a b:1",          "/run/x"};
    Fixture *fixture = *state;
    Endpoint endpoint;
    for (size_t i = 0; i < COUNT(GOOD); i++)
        assert_null(endpoint_parse(&fixture->arena, GOOD[i], &endpoint));
    for (size_t i = 0; i < COUNT(BAD); i++)
        assert_non_null(endpoint_parse(&fixture->arena, BAD[i], &endpoint));
}

static void a_default_behind_a_reference_is_no_idempotency_key(void **state)
{
    Fixture *fixture = *state;
#define KEYED(definition)                                                                          \
    "idempotency_key: id, input_schema: {properties: {id: {$ref: '#/$defs/id'}}, "                 \
    "$defs: {id: " definition "}}"
    assert_true(load_tool(fixture, KEYED("{type: integer}")));
    assert_false(load_tool(fixture, KEYED("{type: integer, default: 1}")));
    assert_holds(fixture->error.message, "has a `default`");
    assert_false(load_tool(fixture, KEYED("{$ref: '#/$defs/id'}")));
    assert_false(load_tool(fixture, KEYED("{$ref: '#/nowhere'}")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_mistake_in_a_tool_is_named),
        TEST(a_mistake_in_the_file_is_named),
        TEST(an_own_key_beats_a_merged_one),
        TEST(depth_and_aliases_have_limits),
        TEST(endpoints_are_read_strictly),
        TEST(a_default_behind_a_reference_is_no_idempotency_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
