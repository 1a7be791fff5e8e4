/* A scan's report as SARIF 2.1.0. */
#include <ctype.h>

#include "base/buffer.h"
#include "base/digest.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/scan_summary.h"

#define ROOT_ID "%SRCROOT%"
#define SETTLE_IT                                                                                  \
    "Take the call out of the tool, or declare it in the manifest as the message says."
#define ACCEPT_IT " Where the call is harmless, list it under the tool's scan.accept."

enum {
    MOST_RESULTS = 25000 /* GitHub rejects a run with more */
};

static const struct {
    const char *id;
    const char *level;
    const char *summary;
    const char *help;
} RULES[] = {
    {"observed", "error", "In a trial, the tool tried what its declaration does not allow.",
     SETTLE_IT},
    {"direct", "error", "The tool's own code can do what its declaration does not allow.",
     SETTLE_IT ACCEPT_IT},
    {"possible", "note", "The tool may be able to do what its declaration does not allow.",
     SETTLE_IT ACCEPT_IT},
    {"unscanned", "error", "The tool could be neither read nor run to a clean end.",
     "Give the tool a command, and its input_schema examples with which it succeeds."},
};

typedef struct {
    const Report *report;
    Arena *arena;
    const char *root;
    const char *manifest; /* from the root */
    json_t *results;      /* that fail the scan */
    json_t *notes;        /* the other results */
    json_t *notices;
    json_t *seen; /* from a fingerprint to how many results have it */
} Log;

static json_t *uri_of(const char *path, const char *end)
{
    SCOPED(buffer_free) Buffer uri = {0};
    buffer_add_text(&uri, *path == '/' ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
        char text[sizeof "%FF"];
        snprintf(text, sizeof text, isalnum(*at) || strchr("-._~/", *at) ? "%c" : "%%%02X", *at);
        buffer_add_text(&uri, text);
    }
    return json_sprintf("%s%s", buffer_text(&uri), end);
}

static json_t *location_of(const char *path, uint64_t line, const char *text)
{
    return json_pack("{s{s{so ss*} s{sI sI}} so*}", "physicalLocation", "artifactLocation", "uri",
                     uri_of(path, ""), "uriBaseId", *path == '/' ? NULL : ROOT_ID, "region",
                     "startLine", (json_int_t)line, "endLine", (json_int_t)line, "message",
                     text ? json_pack("{ss}", "text", text) : NULL);
}

/* In a message, [text](target) would be a link, and {0} a placeholder. */
static json_t *message_of(Arena *arena, const json_t *tool, const char *text)
{
    const char *plain =
        printable(arena, arena_format(arena, "%s: %s", json_text_at(tool, "tool"), text));
    char *escaped = arena_alloc(arena, 2 * strlen(plain) + 1);
    for (char *to = escaped; *plain; *to++ = *plain++)
        if (strchr("[]\\{}", *plain))
            *to++ = (char)(strchr("{}", *plain) ? *plain : '\\');
    return json_pack("{ss}", "text", escaped);
}

/* It keeps apart the findings of one line, and knows each again after a new build. */
static json_t *fingerprint_of(Log *log, const json_t *tool, const json_t *finding)
{
    const char *text =
        arena_format(log->arena, "%s\n%s\n%s\n%s\n%s\n%s", json_text_at(tool, "tool"),
                     json_text_at(finding, "grade"), json_text_at(finding, "operation"),
                     json_text_at(finding, "call"), json_text_at(finding, "function"),
                     basename(json_text_at(finding, "file")));
    Digest digest = digest_of(text, strlen(text));
    json_int_t count = (json_int_t)json_count_at(log->seen, digest.hex) + 1;
    json_object_set_new(log->seen, digest.hex, json_integer(count));
    return json_sprintf("%.16s:%lld", digest.hex, count);
}

/* The standard wants `suppressions` in every result or in none. */
static json_t *add_result(Log *log, const json_t *tool, const json_t *finding, bool fails,
                          const char *text)
{
    json_t *result = json_pack(
        "{ss ss so s[o] s{so} s[]}", "ruleId",
        finding ? json_text_at(finding, "grade") : "unscanned", "level", fails ? "error" : "note",
        "message", message_of(log->arena, tool, text), "locations",
        location_of(log->manifest, json_count_at(tool, "line"), NULL), "partialFingerprints",
        "primaryLocationLineHash", fingerprint_of(log, tool, finding), "suppressions");
    json_array_append_new(fails ? log->results : log->notes, result);
    return result;
}

/* A forge shows a result only at a file of the repository. */
static void add_source(const Log *log, const json_t *tool, const json_t *finding, json_t *result)
{
    const char *file = name_from_json(log->arena, json_text_at(finding, "source_file"));
    const char *path = report_path(log->arena, log->root, file);
    bool is_here = *path != '/' && access(file, F_OK) == 0;
    uint64_t line = json_count_at(finding, "source_line");
    if (is_here)
        json_object_set_new(result, "locations", json_pack("[o]", location_of(path, line, NULL)));
    json_object_set_new(
        result, "relatedLocations",
        json_pack("[o]", is_here ? location_of(log->manifest, json_count_at(tool, "line"),
                                               "The tool is declared here.")
                                 : location_of(path, line, "The call is here.")));
}

static void add_finding(Log *log, const json_t *tool, const json_t *finding)
{
    const char *accepted = json_text_at(finding, "accepted");
    json_t *result =
        add_result(log, tool, finding, json_flag_at(finding, "fails"),
                   arena_format(log->arena, "%s. %s: %s", finding_text(log->arena, finding),
                                *accepted ? "Accepted" : "To settle it",
                                *accepted ? accepted : json_text_at(finding, "remedy")));
    if (json_object_get(finding, "source_line"))
        add_source(log, tool, finding, result);
    if (json_object_get(finding, "accepted"))
        json_array_append_new(
            json_object_get(result, "suppressions"),
            json_pack("{ss ss ss so}", "kind", "external", "status", "accepted", "justification",
                      accepted, "location",
                      location_of(log->manifest, json_count_at(finding, "accepted_line"), NULL)));
}

static void add_notice(const Log *log, json_t *message)
{
    json_array_append_new(log->notices, json_pack("{ss so}", "level", "note", "message", message));
}

static void add_tool(Log *log, const json_t *tool)
{
    size_t index;
    const json_t *item;
    json_array_foreach(json_object_get(tool, "findings"), index, item)
        add_finding(log, tool, item);
    json_array_foreach(json_object_get(tool, "not_analysed"), index, item)
        add_notice(log, message_of(log->arena, tool, json_string_value(item)));
    if (equal(json_text_at(tool, "status"), "unscanned"))
        add_result(log, tool, NULL, !log->report->allows_unscanned,
                   "it could be neither read nor run to a clean end");
}

static void join_results(const Log *log)
{
    json_array_extend(log->results, log->notes);
    size_t count = json_array_size(log->results);
    if (count > MOST_RESULTS)
        add_notice(log, json_pack("{so}", "text",
                                  json_sprintf("%zu results are left out; --format json has all",
                                               count - MOST_RESULTS)));
    while (count > MOST_RESULTS)
        json_array_remove(log->results, --count);
}

static json_t *driver(void)
{
    json_t *rules = json_array();
    for (size_t i = 0; i < COUNT(RULES); i++)
        json_array_append_new(rules, json_pack("{ss s{ss} s{ss} s{ss} s{ss}}", "id", RULES[i].id,
                                               "shortDescription", "text", RULES[i].summary,
                                               "fullDescription", "text", RULES[i].summary, "help",
                                               "text", RULES[i].help, "defaultConfiguration",
                                               "level", RULES[i].level));
    return json_pack("{ss ss so}", "name", "reach scan", "version", REACH_VERSION, "rules", rules);
}

void print_sarif(const Report *report)
{
    SCOPED_JSON json_t *notes = json_array();
    SCOPED_JSON json_t *seen = json_object();
    const char *root = report_root(report);
    Log log = {report,       report->arena,
               root,         report_path(report->arena, root, report->manifest->file),
               json_array(), notes,
               json_array(), seen};
    size_t index;
    const json_t *tool;
    json_array_foreach(report->tools, index, tool)
        add_tool(&log, tool);
    join_results(&log);
    json_t *run =
        json_pack("{s{so} s[{sb so}] s{s{so}} so}", "tool", "driver", driver(), "invocations",
                  "executionSuccessful", report_status(report) != STATUS_TROUBLE,
                  "toolExecutionNotifications", log.notices, "originalUriBaseIds", ROOT_ID, "uri",
                  uri_of(root, equal(root, "/") ? "" : "/"), "results", log.results);
    print_json(json_pack("{ss ss s[o]}", "$schema", "https://json.schemastore.org/sarif-2.1.0.json",
                         "version", "2.1.0", "runs", run));
}
