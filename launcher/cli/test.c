/* reach test */
#include "base/clock.h"
#include "call/sql_reader.h"
#include "cli/commands.h"
#include "policy/gates/cases.h"

static bool load_cases(Arena *arena, const char *path, const Manifest *manifest, Cases *cases)
{
    Bytes text;
    Problems problems = {arena};
    if (!read_file(arena, path, MANIFEST_MAX_BYTES, &text)) {
        print_line(stderr,
                   "reach: cannot read the cases %s: %m; name a YAML file of at most %d MiB", path,
                   (int)(MANIFEST_MAX_BYTES / MIB));
        return false;
    }
    *cases = cases_parse(text, manifest, &problems);
    return !print_problems(arena, &problems, path);
}

static bool report(const Arguments *arguments, const Manifest *manifest, const Case *test,
                   const Error *outcome)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *status = reason_info(outcome->reason)->status;
    const char *rule = manifest_rule(&arena, manifest, outcome->line);
    const char *name = test->name ?: test->request.tool;
    bool has_passed = equal(test->expected, error_name(outcome)) || equal(test->expected, status);
    if (option_value(arguments, "json"))
        print_json(json_pack("{ss si sb ss ss ss so so}", "name", name, "line", test->line,
                             "passed", has_passed, "expect", test->expected, "status", status,
                             "reason", error_name(outcome), "rule", json_name(rule), "message",
                             json_name(outcome->message)));
    else if (!has_passed)
        print_line(stdout, "%s:%d: %s: expected %s, but got %s%s%s%s%s",
                   arguments->operands.items[0], test->line, name, test->expected,
                   error_name(outcome), rule ? " by " : "", rule ?: "",
                   *outcome->message ? ": " : "", outcome->message);
    return has_passed;
}

static int run(Arena *arena, const Arguments *arguments)
{
    SCOPED(manifest_free) Manifest manifest = {0};
    SCOPED(store_free) Store store = {arena, .is_in_memory = true, .now_ms = realtime_ms()};
    SCOPED(monitor_close) MonitorLink monitor = NO_MONITOR;
    Cases cases;
    if (!load_or_complain(arguments, &manifest) ||
        !load_cases(arena, arguments->operands.items[0], &manifest, &cases))
        return STATUS_TROUBLE;
    size_t passed = 0;
    for_each(test, cases) {
        Error outcome;
        case_dry_run(test, arguments->caller, &manifest, &store, sql_reader_of(&monitor), &outcome);
        passed += report(arguments, &manifest, test, &outcome);
    }
    if (!option_value(arguments, "json"))
        printf("%zu of %zu cases passed\n", passed, cases.count);
    return passed == cases.count ? STATUS_FINE : STATUS_FINDINGS;
}

const Command COMMAND_TEST = {
    "test",
    {"reach test CASES",
     "Checks a YAML list of calls against their expected reasons.\nIt runs no tool, and leaves the "
     "state and the journal alone. The exit status is 1 where a case fails.",
     "reach test manifests/cases.yaml",
     (const Option[]){OPTION_MANIFEST, {"json", NULL, "print JSON Lines"}, {0}}},
    1,
    run,
};
