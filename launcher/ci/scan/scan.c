#include "ci/scan/scan.h"

#include "ci/scan/reading.h"
#include "ci/scan/trials.h"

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

json_t *scan_tool(const ScanOptions *options, Arena *arena, const Tool *tool, const Plan *plan)
{
    Scan scan = {options, arena, tool, plan,
                 json_pack("{ss so si sb si si s[] s[]}", "tool", tool->name.text, "rule",
                           json_name(manifest_rule(arena, options->manifest, tool->line)), "line",
                           tool->line, "read", false, "trials", 0, "clean_trials", 0, "findings",
                           "not_analysed")};
    if (!plan->argv.count)
        scan_add_gap(&scan, "it has no `command`; give one after `--`");
    if (plan->argv.count && options->runs)
        scan_by_running(&scan);
    if (plan->argv.count && options->reads)
        scan_by_reading(&scan);
    json_object_set_new(scan.report, "status", json_string(status_of(scan.report)));
    return scan.report;
}
