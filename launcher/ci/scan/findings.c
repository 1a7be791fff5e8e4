#include "ci/scan/findings.h"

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
    const Acceptance *acceptance = acceptance_of(scan->tool, finding);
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
                          json_name(arena_vformat(scan->arena, format, arguments)));
    va_end(arguments);
}
