/* reach audit report */
#include "audit/report/formats.h"
#include "cli/audit.h"
#include "cli/audit_output.h"

static const Word FORMATS[] = {
    {"markdown", false}, {"md", false}, {"html", true}, {"htm", true}, {0}};

static const char *scope_of(Arena *arena, const Arguments *arguments)
{
    const char *scope = "";
    for_each(given, arguments->given) {
        const char *name = given->option->name;
        if (!equal(name, "format") && !equal(name, "output") && !equal(name, "journal"))
            scope =
                arena_join(arena, scope, " ", arena_format(arena, "--%s %s", name, given->value));
    }
    return scope;
}

static int write_report(Arena *arena, const Arguments *arguments)
{
    SCOPED(query_free) AuditQuery query = {0};
    SCOPED(report_free)
    Report report = {&query.log, &query.filter, scope_of(arena, arguments)};
    Error *error = &query.error;
    int is_html;
    FILE *stream;
    if (!query_begin(&query, arena, arguments) ||
        !output_format(arena, arguments, FORMATS, &is_html, error) || !query_refresh(&query) ||
        !report_prepare(&report, error) ||
        !(stream = output_open(arguments, query.log.folder, error)))
        return trouble(error);
    if (!report.total)
        print_line(stderr, "reach: no call matches; `reach audit list` shows what there is");
    bool is_read = (is_html ? report_write_page : report_write_markdown)(&report, stream, error);
    return output_close(arguments, stream, error) && is_read ? STATUS_FINE : trouble(error);
}

const Command COMMAND_AUDIT_REPORT = {
    "audit report",
    {"reach audit report",
     "Writes some calls up: as Markdown, or as one HTML page that replays them.",
     "reach audit report --session task-7 --output replay.html",
     (const Option[]){{"format", "NAME", "markdown or html; else as --output ends, else markdown"},
                      {"output", "FILE", "else standard output"},
                      OPTIONS_FILTER,
                      {0}}},
    .run = write_report,
};
