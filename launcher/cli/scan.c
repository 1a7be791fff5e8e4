/* reach scan */
#include "ci/scan/scan.h"
#include "base/value.h"
#include "cli/commands.h"
#include "cli/scan_summary.h"

enum {
    REPORT_TEXT,
    REPORT_JSON,
    REPORT_SARIF,
    REPORT_JUNIT,
};

static const Word FORMAT_WORDS[] = {{"text", REPORT_TEXT},
                                    {"json", REPORT_JSON},
                                    {"sarif", REPORT_SARIF},
                                    {"junit", REPORT_JUNIT},
                                    {0}};
static const Word GRADE_WORDS[] = {{"direct", false}, {"possible", true}, {0}};

static bool read_options(Arena *arena, const Arguments *arguments, ScanOptions *options,
                         int *format, Error *error)
{
    int fails_on_possible = false;
    const char *usual_format = option_value(arguments, "json") ? "json" : "text";
    bool is_valid =
        option_word(arena, "format", FORMAT_WORDS,
                    option_value(arguments, "format") ?: usual_format, format, error) &&
        option_word(arena, "fail-on", GRADE_WORDS, option_value(arguments, "fail-on") ?: "direct",
                    &fails_on_possible, error) &&
        option_call_arguments(arena, option_value(arguments, "args"), &options->arguments, error);
    options->command = arguments->operands;
    options->reads = !option_value(arguments, "no-read");
    options->runs = !option_value(arguments, "no-run");
    options->allows_effects = option_value(arguments, "allow-effects");
    options->fails_on_possible = fails_on_possible;
    return is_valid;
}

static bool choose_tools(Arena *arena, const Arguments *arguments, const ScanOptions *options,
                         Strings *names, Error *error)
{
    *names = option_values(arena, arguments, "tool");
    for_each(name, *names)
        if (!check_declared(options->manifest, "tool", *name, error))
            return false;
    if (!names->count)
        for_each(tool, options->manifest->tools)
            list_add(arena, names, tool->name.text);
    return names->count == 1 || (!options->command.count && !options->arguments.data) ||
           fail(error, REASON_USAGE, "a COMMAND or --args is for one tool; name it with --tool");
}

/* What this host lacks for a plan shows in the trial, and does not keep the program from being
 * read. */
static bool add_report(const ScanOptions *options, struct ManifestPaths *paths, const char *name,
                       json_t *tools, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(plan_free) Plan plan = {0};
    Problems faults = {&arena};
    PlanInput input = {options->manifest, .request.command = options->command, .faults = &faults,
                       .shared = paths};
    if (!preview_plan(&arena, &input, name, &plan, error) && !plan.argv.count)
        return false;
    json_array_append_new(tools, scan_tool(options, &arena, input.tool, &plan));
    return true;
}

static void print_text(const Report *report)
{
    Arena *arena = report->arena;
    size_t index;
    const json_t *tool;
    json_array_foreach(report->tools, index, tool) {
        print_line(stdout, "%s: %s %s (%s; %s of %s trials clean)", json_text_at(tool, "rule"),
                   json_text_at(tool, "tool"), json_text_at(tool, "status"),
                   json_flag_at(tool, "read") ? "read" : "not read",
                   value_listed(arena, json_object_get(tool, "clean_trials"), ""),
                   value_listed(arena, json_object_get(tool, "trials"), ""));
        Strings lines = tool_lines(arena, tool);
        for_each(line, lines)
            print_line(stdout, "  %s", *line);
    }
    printf("%zu passed, %zu failed, %zu unscanned%s\n", report_count(report, "passed"),
           report_count(report, "failed"), report_count(report, "unscanned"),
           report_status(report) == STATUS_TROUBLE ? "; --allow-unscanned lets those pass" : "");
}

static int run(Arena *arena, const Arguments *arguments)
{
    SCOPED(manifest_free) Manifest manifest = {0};
    ScanOptions options = {&manifest};
    Strings names;
    int format;
    Error error;
    if (!read_options(arena, arguments, &options, &format, &error))
        return trouble(&error);
    if (!load_or_complain(arguments, &manifest))
        return STATUS_TROUBLE;
    if (!choose_tools(arena, arguments, &options, &names, &error))
        return trouble(&error);
    SCOPED_JSON json_t *tools = json_array();
    struct ManifestPaths *paths = manifest_paths_make(arena);
    for_each(name, names)
        if (!add_report(&options, paths, *name, tools, &error))
            return trouble(&error);

    Report report = {arena, &manifest, tools, option_value(arguments, "allow-unscanned")};
    int status = report_status(&report);
    if (format == REPORT_JSON)
        print_json(json_pack("{so sb sO}", "manifest", json_name(manifest.path), "ok",
                             status == STATUS_FINE, "tools", tools));
    else
        (format == REPORT_SARIF   ? print_sarif
         : format == REPORT_JUNIT ? print_junit
                                  : print_text)(&report);
    return status;
}

const Command COMMAND_SCAN = {
    "scan",
    {"reach scan [--tool NAME] [-- COMMAND [ARG...]]",
     "Finds what tools do beyond their declarations, by reading and running them.\nThe exit status "
     "is 1 for a finding, and 2 where a tool could be neither read nor run to a clean end.",
     "reach scan --tool query_order --format sarif",
     (const Option[]){
         OPTION_MANIFEST,
         {"tool", "NAME", "only this tool", .repeats = true},
         {"args", "JSON|@FILE|@-", "the trial's arguments, in place of the schema's `examples`"},
         {"format", "NAME", "text (the default), json, sarif or junit"},
         {"fail-on", "GRADE", "direct (the default), or possible"},
         {"allow-effects", NULL, "also run the tools that have a side effect"},
         {"allow-unscanned", NULL, "pass a tool that could be neither read nor run"},
         {"no-run", NULL, "only read"},
         {"no-read", NULL, "only run"},
         OPTION_JSON,
         {0}},
     .ends_at_operand = true},
    .run = run,
    .optional_operands = ANY_OPERANDS,
};
