/* reach check */
#include "base/text.h"
#include "cli/commands.h"

typedef struct {
    Problems errors;
    Problems warnings;
} Report;

static void add_once(Problems *problems, int line, const char *message)
{
    for_each(earlier, problems->list)
        if (earlier->line == line && equal(earlier->message, message))
            return;
    problem_add(problems, line, "%s", message);
}

/* What only the host can tell: missing files, users and names. */
static void check_tool(PlanInput input, const Tool *tool, Report *report)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(plan_free) Plan plan = {0};
    Error error;
    Problems faults = {&arena};
    Warnings warnings = {0};
    input.tool = tool;
    input.warnings = &warnings;
    input.faults = &faults;
    if (!preview_plan(&arena, &input, tool->name.text, &plan, &error))
        add_once(&report->warnings, error.line ?: tool->line, error.message);
    for_each(fault, faults.list)
        add_once(&report->errors, fault->line, fault->message);
    for_each(warning, warnings)
        add_once(&report->warnings, warning->line, warning->message);
}

static json_t *problems_json(const Problems *problems, const char *path)
{
    json_t *array = json_array();
    for_each(problem, problems->list)
        json_array_append_new(array,
                              json_pack("{so si so}", "file", json_name(path), "line",
                                        problem->line, "message", json_name(problem->message)));
    return array;
}

static json_t *tool_names(const Manifest *manifest)
{
    json_t *names = json_array();
    for_each(tool, manifest->tools)
        json_array_append_new(names, json_name(tool->name.text));
    return names;
}

static void print_report(Arena *arena, const Manifest *manifest, const Report *report)
{
    size_t errors = report->errors.list.count;
    print_problems(arena, &report->errors, manifest->path);
    for_each(warning, report->warnings.list)
        print_line(stderr, "%s:%d: warning: %s", manifest->path, warning->line, warning->message);
    if (errors)
        print_line(stdout, "%s has %zu error%s", manifest->path, errors, errors == 1 ? "" : "s");
    else
        print_line(stdout, "%s is valid: %zu tool%s", manifest->path, manifest->tools.count,
                   manifest->tools.count == 1 ? "" : "s");
}

static int run(Arena *arena, const Arguments *arguments)
{
    SCOPED(manifest_free) Manifest manifest = {0};
    const char *path;
    Error error;
    if (!manifest_locate(option_value(arguments, "manifest"), &path, &error))
        return trouble(&error);
    bool is_loaded = manifest_load(&manifest, path, &error);
    if (!is_loaded && !manifest.problems.list.count)
        return trouble(&error);

    Report report = {manifest.problems, manifest.warnings};
    PlanInput input = {&manifest, .shared = manifest_paths_make(arena), .is_only_checked = true};
    for (size_t i = 0; is_loaded && i < manifest.tools.count; i++)
        check_tool(input, &manifest.tools.items[i], &report);
    if (option_value(arguments, "json"))
        print_json(json_pack("{so sb sI so so so}", "manifest", json_name(path), "valid",
                             !report.errors.list.count, "tools", (json_int_t)manifest.tools.count,
                             "tool_names", is_loaded ? tool_names(&manifest) : json_array(),
                             "errors", problems_json(&report.errors, path), "warnings",
                             problems_json(&report.warnings, path)));
    else
        print_report(arena, &manifest, &report);
    return report.errors.list.count ? STATUS_FINDINGS : STATUS_FINE;
}

const Command COMMAND_CHECK = {
    "check",
    {"reach check",
     "Reports every error in the manifest.\nIt warns of what is missing on this host. The exit "
     "status is 1 for an error.",
     "reach check --manifest manifests/reach_manifest.yaml",
     (const Option[]){OPTION_MANIFEST, OPTION_JSON, {0}}},
    .run = run,
};
