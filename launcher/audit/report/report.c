#include "audit/report/report.h"

#include "audit/journal/verify.h"
#include "audit/query/stats.h"

enum {
    TOP = 10
};

typedef struct {
    Report *report;
    Stats total;
    Stats groups;
    json_t *subjects;
    size_t calls;
} Totals;

static bool add_call(void *context, json_t *call)
{
    Totals *sums = context;
    call_add_subjects(call, sums->subjects);
    json_array_append(sums->subjects, json_object_get(call, "session"));
    if (!sums->calls++)
        json_object_set(sums->report->facts, "first", json_object_get(call, "time"));
    json_object_set(sums->report->facts, "last", json_object_get(call, "time"));
    stats_add(&sums->total, call);
    stats_add(&sums->groups, call);
    return sums->calls <= MOST_REPORTED_CALLS;
}

bool report_prepare(Report *report, Error *error)
{
    const Reader *reader = &report->log->reader;
    SCOPED(arena_free) Arena arena = {0};
    Verification verification;
    if (!journal_verify(&arena, reader, NULL, &verification, error))
        return false;
    report->facts = json_pack(
        "{so so ss ss ss}", "scope", json_name(report->scope), "journal", json_name(reader->folder),
        "head", verification.head.hash.hex, "verdict",
        verification.is_intact
            ? "The journal is intact."
            : "The journal is NOT intact, so this report may be wrong: run reach audit verify.",
        "made", timestamp_of(realtime_ms()).text);
    SCOPED_JSON json_t *subjects = json_array();
    Choice by[] = {{FIELD_TOOL}, {FIELD_AGENT}};
    Totals sums = {report, .groups = {{by, COUNT(by)}}, .subjects = subjects};
    bool is_read = call_log_select(report->log, report->filter, add_call, &sums, error) &&
                   (sums.calls <= MOST_REPORTED_CALLS ||
                    fail(error, REASON_USAGE,
                         "a report holds at most %d calls; narrow it with --session, --request-id "
                         "or --since, or use `reach audit export`",
                         MOST_REPORTED_CALLS));
    if (is_read) {
        SCOPED_JSON json_t *totals = stats_json(&sums.total, TOP);
        report->total = json_incref(json_array_get(totals, 0));
        report->groups = stats_json(&sums.groups, 0);
        report->decisions = call_log_decisions(report->log, subjects);
    }
    stats_free(&sums.total);
    stats_free(&sums.groups);
    return is_read;
}

void report_free(Report *report)
{
    json_decref(report->facts);
    json_decref(report->total);
    json_decref(report->groups);
    json_decref(report->decisions);
}
