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
} Survey;

static void note_subject(Survey *survey, const json_t *subject)
{
    if (json_is_string(subject))
        json_object_set_new(survey->subjects, json_string_value(subject), json_null());
}

static bool survey_call(void *context, json_t *call)
{
    static const char *const SUBJECTS[] = {"reach_id", "approval_id", "session"};
    Survey *survey = context;
    const json_t *tokens = json_object_get(call, "token_chain");
    for (size_t i = 0; i < COUNT(SUBJECTS); i++)
        note_subject(survey, json_object_get(call, SUBJECTS[i]));
    for (size_t i = 0; i < json_array_size(tokens); i++)
        note_subject(survey, json_array_get(tokens, i));
    if (!survey->calls++)
        json_object_set(survey->report->facts, "first", json_object_get(call, "time"));
    json_object_set(survey->report->facts, "last", json_object_get(call, "time"));
    stats_add(&survey->total, call);
    stats_add(&survey->groups, call);
    return survey->calls <= MOST_REPORTED_CALLS;
}

static void sum_up(Report *report, Survey *survey)
{
    SCOPED_JSON json_t *totals = stats_json(&survey->total, TOP);
    SCOPED_JSON json_t *records = json_object();
    const char *subject;
    json_t *nothing;
    json_object_foreach(survey->subjects, subject, nothing)
        trail_decisions(report->trail, subject, records);
    report->total = json_incref(json_array_get(totals, 0));
    report->groups = stats_json(&survey->groups, 0);
    report->decisions = decisions_in_order(records);
}

bool report_survey(Report *report, Error *error)
{
    const Reader *reader = &report->trail->reader;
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
    SCOPED_JSON json_t *subjects = json_object();
    Choice by[] = {{FIELD_TOOL}, {FIELD_AGENT}};
    Survey survey = {report, .groups = {{by, COUNT(by)}}, .subjects = subjects};
    bool is_read = trail_select(report->trail, report->filter, survey_call, &survey, error) &&
                   (survey.calls <= MOST_REPORTED_CALLS ||
                    fail(error, REASON_USAGE,
                         "a report holds at most %d calls; narrow it with --session, --request-id "
                         "or --since, or use `reach audit export`",
                         MOST_REPORTED_CALLS));
    if (is_read)
        sum_up(report, &survey);
    stats_free(&survey.total);
    stats_free(&survey.groups);
    return is_read;
}

void report_free(Report *report)
{
    json_decref(report->facts);
    json_decref(report->total);
    json_decref(report->groups);
    json_decref(report->decisions);
}
