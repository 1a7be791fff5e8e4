#include "ci/scan/scan.h"

#include <fnmatch.h>

static const Acceptance *acceptance_of(const Tool *tool, const json_t *finding)
{
    if (equal(json_text_at(finding, "grade"), "observed")) /* the sandbox would refuse it anyway */
        return NULL;
    for_each(entry, tool->scan.accepted)
        if (fnmatch(entry->call.text, json_text_at(finding, "call"), 0) == 0 &&
            fnmatch(entry->function.text ?: "*", json_text_at(finding, "function"), 0) == 0 &&
            fnmatch(entry->file.text ?: "*", basename(json_text_at(finding, "file")), 0) == 0)
            return entry;
    return NULL;
}

void scan_add_finding(const Scan *scan, json_t *finding)
{
    const Acceptance *acceptance = acceptance_of(scan->plan->tool, finding);
    bool is_note =
        equal(json_text_at(finding, "grade"), "possible") && !scan->options->fails_on_possible;
    json_object_update_new(finding,
                           json_pack("{sb ss*}", "fails", !acceptance && !is_note, "accepted",
                                     acceptance ? acceptance->reason.text : NULL));
    if (acceptance)
        json_object_set_new(finding, "accepted_line", json_integer(acceptance->line));
    json_array_append_new(json_object_get(scan->report, "findings"), finding);
}

void scan_add_gap(const Scan *scan, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_array_append_new(json_object_get(scan->report, "not_analysed"),
                          json_name(arena_vformat(scan->plan->arena, format, arguments)));
    va_end(arguments);
}

static const char *status_of(const json_t *report)
{
    size_t index;
    const json_t *finding;
    json_array_foreach(json_object_get(report, "findings"), index, finding)
        if (json_is_true(json_object_get(finding, "fails")))
            return "failed";
    return json_is_true(json_object_get(report, "read")) ||
                   json_integer_value(json_object_get(report, "clean_trials"))
               ? "passed"
               : "unscanned";
}

json_t *scan_tool(const ScanOptions *options, const Plan *plan)
{
    const Tool *tool = plan->tool;
    Scan scan = {options, plan,
                 json_pack("{ss so si sb si si s[] s[]}", "tool", tool->name.text, "rule",
                           json_name(manifest_rule(plan->arena, plan->manifest, tool->line)),
                           "line", tool->line, "read", false, "trials", 0, "clean_trials", 0,
                           "findings", "not_analysed")};
    if (!plan->argv.count)
        scan_add_gap(&scan, "it has no `command`; give one after `--`");
    if (plan->argv.count && options->runs)
        scan_by_running(&scan);
    if (plan->argv.count && options->reads)
        scan_by_reading(&scan);
    json_object_set_new(scan.report, "status", json_string(status_of(scan.report)));
    return scan.report;
}
