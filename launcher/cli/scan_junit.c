/* A scan's report as JUnit XML: a test case for each tool. */
#include "cli/scan_summary.h"

/* XML has no way to write U+FFFE and U+FFFF. */
static void print_escaped(Arena *arena, const char *text)
{
    for (const char *at = printable(arena, text); *at; at++) {
        if (starts_with(at, "\xef\xbf\xbe") || starts_with(at, "\xef\xbf\xbf"))
            at += 2;
        else if (strchr("<>&\"", *at))
            printf("&#%d;", *at);
        else
            putchar(*at);
    }
}

static void print_case(const Report *report, const char *file, const json_t *tool)
{
    Arena *arena = report->arena;
    const char *status = json_text_at(tool, "status");
    const char *element = equal(status, "passed")    ? "system-out"
                          : equal(status, "failed")  ? "failure"
                          : report->allows_unscanned ? "skipped"
                                                     : "error";
    fputs("    <testcase classname=\"reach.scan\" name=\"", stdout);
    print_escaped(arena, json_text_at(tool, "tool"));
    fputs("\" file=\"", stdout);
    print_escaped(arena, file);
    printf("\" line=\"%d\">\n      <%s%s>", (int)json_count_at(tool, "line"), element,
           equal(status, "passed") ? ""
           : equal(status, "failed")
               ? " type=\"undeclared\" message=\"it goes beyond its declaration\""
           : report->allows_unscanned
               ? " message=\"it could be neither read nor run\""
               : " type=\"unscanned\" message=\"it could be neither read nor run\"");
    Strings lines = tool_lines(arena, tool);
    for_each(line, lines) {
        print_escaped(arena, *line);
        putchar('\n');
    }
    printf("</%s>\n    </testcase>\n", element);
}

void print_junit(const Report *report)
{
    size_t unscanned = report_count(report, "unscanned");
    size_t skipped = report->allows_unscanned ? unscanned : 0;
    printf("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
           "  <testsuite name=\"reach scan\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" "
           "skipped=\"%zu\">\n",
           json_array_size(report->tools), report_count(report, "failed"), unscanned - skipped,
           skipped);
    const char *file = report_path(report->arena, report_root(report), report->manifest->file);
    size_t index;
    const json_t *tool;
    json_array_foreach(report->tools, index, tool)
        print_case(report, file, tool);
    puts("  </testsuite>\n</testsuites>");
}
