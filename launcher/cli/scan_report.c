#include "cli/scan_report.h"

#include "cli/commands.h"
#include "cli/scan_formats.h"
#include "cli/show.h"

const Word FORMAT_WORDS[] = {{"text", REPORT_TEXT},
                             {"json", REPORT_JSON},
                             {"sarif", REPORT_SARIF},
                             {"junit", REPORT_JUNIT},
                             {0}};

static void print_text(const Report *report)
{
    Arena *arena = report->arena;
    size_t index;
    const json_t *tool;
    json_array_foreach(report->tools, index, tool) {
        print_line(stdout, "%s: %s %s (%s; %s of %s trials clean)", json_text_at(tool, "rule"),
                   json_text_at(tool, "tool"), json_text_at(tool, "status"),
                   json_is_true(json_object_get(tool, "read")) ? "read" : "not read",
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

void report_print(const Report *report, ReportFormat format)
{
    if (format == REPORT_JSON)
        print_json(json_pack("{so sb sO}", "manifest", json_name(report->manifest->path), "ok",
                             report_status(report) == STATUS_FINE, "tools", report->tools));
    else
        (format == REPORT_SARIF   ? print_sarif
         : format == REPORT_JUNIT ? print_junit
                                  : print_text)(report);
}
