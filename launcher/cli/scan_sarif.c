/* A scan's report as SARIF 2.1.0. */
#include <ctype.h>

#include "base/path.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/scan_report.h"

static const char *const RULES[][2] = {
    {"observed", "In a trial, the tool tried what its declaration does not allow."},
    {"direct", "The tool's own code can do what its declaration does not allow."},
    {"possible", "The tool may be able to do what its declaration does not allow."},
    {"unscanned", "The tool could be neither read nor run to a clean end."},
};

/* From the current folder where it lies there, since that is how a forge finds it. */
static const char *uri_of(Arena *arena, const char *path)
{
    const char *here = path_resolve(arena, "/proc/self/cwd").path;
    path = path_resolve(arena, path_join(arena, here, path)).path;
    const char *uri = path_below(path, here) ? "" : "file://";
    path += *uri ? 0 : strlen(here) + !equal(here, "/");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        uri = arena_format(arena, isalnum(*at) || strchr("-._~/", *at) ? "%s%c" : "%s%%%02X", uri,
                           *at);
    return uri;
}

static json_t *locations_of(Arena *arena, const char *path, const json_t *line)
{
    return json_pack("[{s{s{ss} s{sO}}}]", "physicalLocation", "artifactLocation", "uri",
                     uri_of(arena, path), "region", "startLine", line);
}

/* In a message, [text](target) would be a link. */
static json_t *message_of(Arena *arena, const json_t *tool, const char *text)
{
    const char *plain =
        printable(arena, arena_format(arena, "%s: %s", json_text_at(tool, "tool"), text));
    char *escaped = arena_alloc(arena, 2 * strlen(plain) + 1);
    for (char *to = escaped; *plain; *to++ = *plain++)
        if (strchr("[]\\", *plain))
            *to++ = '\\';
    return json_pack("{ss}", "text", escaped);
}

static json_t *result_of(const Report *report, const json_t *tool, const char *rule, bool fails,
                         const char *text)
{
    return json_pack(
        "{ss ss so so}", "ruleId", rule, "level", fails ? "error" : "note", "message",
        message_of(report->arena, tool, text), "locations",
        locations_of(report->arena, report->manifest->file, json_object_get(tool, "line")));
}

static json_t *result_for(const Report *report, const json_t *tool, const json_t *finding)
{
    Arena *arena = report->arena;
    const json_t *line = json_object_get(finding, "source_line");
    json_t *result =
        result_of(report, tool, json_text_at(finding, "grade"),
                  json_is_true(json_object_get(finding, "fails")),
                  arena_format(arena, "%s. To settle it: %s", finding_text(arena, finding),
                               json_text_at(finding, "remedy")));
    if (line)
        json_object_set_new(result, "relatedLocations",
                            locations_of(arena, json_text_at(finding, "source_file"), line));
    if (json_object_get(finding, "accepted"))
        json_object_set_new(result, "suppressions",
                            json_pack("[{ss ss}]", "kind", "external", "justification",
                                      json_text_at(finding, "accepted")));
    return result;
}

static void add_tool(const Report *report, const json_t *tool, json_t *results, json_t *notices)
{
    size_t index;
    const json_t *item;
    json_array_foreach(json_object_get(tool, "findings"), index, item)
        json_array_append_new(results, result_for(report, tool, item));
    json_array_foreach(json_object_get(tool, "not_analysed"), index, item)
        json_array_append_new(notices,
                              json_pack("{ss so}", "level", "note", "message",
                                        message_of(report->arena, tool, json_string_value(item))));
    if (equal(json_text_at(tool, "status"), "unscanned"))
        json_array_append_new(results,
                              result_of(report, tool, "unscanned", !report->allows_unscanned,
                                        "it could be neither read nor run to a clean end"));
}

void print_sarif(const Report *report)
{
    json_t *rules = json_array();
    json_t *results = json_array();
    json_t *notices = json_array();
    for (size_t i = 0; i < COUNT(RULES); i++)
        json_array_append_new(rules, json_pack("{ss s{ss}}", "id", RULES[i][0], "shortDescription",
                                               "text", RULES[i][1]));
    size_t index;
    const json_t *tool;
    json_array_foreach(report->tools, index, tool)
        add_tool(report, tool, results, notices);
    json_t *run = json_pack("{s{s{ss ss so}} s[{sb so}] so}", "tool", "driver", "name",
                            "reach scan", "version", REACH_VERSION, "rules", rules, "invocations",
                            "executionSuccessful", report_status(report) != STATUS_TROUBLE,
                            "toolExecutionNotifications", notices, "results", results);
    print_json(json_pack("{ss ss s[o]}", "$schema", "https://json.schemastore.org/sarif-2.1.0.json",
                         "version", "2.1.0", "runs", run));
}
