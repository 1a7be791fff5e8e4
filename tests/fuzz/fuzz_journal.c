/* A segment of a journal, through each of its readers and reports. */
#include <fcntl.h>

#include "audit/export/alerts.h"
#include "audit/journal/verify.h"
#include "audit/query/refresh.h"
#include "audit/report/csv.h"
#include "audit/report/formats.h"
#include "support.h"

static const char MANIFEST[] = "reach: {tools: [{name: t}]}\n"
                               "audit: {alerts: [{name: a, status: denied, count: 2, within: 1m},\n"
                               "                 {name: b, target: '**/hr/**', by: agent}]}";

typedef bool Writer(const Report *report, FILE *stream, Error *error);

static const char *written(Arena *arena, Writer *writer, const Report *report)
{
    SCOPED_MEMORY char *text = NULL;
    size_t size;
    FILE *stream = allocated(open_memstream(&text, &size));
    writer(report, stream, &(Error){0});
    fclose(stream);
    return arena_copy(arena, text);
}

static bool write_row(void *stream, json_t *call)
{
    csv_write_call(stream, call);
    return true;
}

static bool write_csv(const Report *report, FILE *stream, Error *error)
{
    return call_log_select(report->log, report->filter, write_row, stream, error);
}

/* The seeds hold `<planted` and an escape, neither of which may come out alive. */
static void write_reports(Arena *arena, CallLog *log)
{
    SCOPED(report_free) Report report = {log, &(Filter){0}, ""};
    if (!report_prepare(&report, &(Error){0}))
        return;
    expect(!strstr(written(arena, report_write_page, &report), "<planted"));
    expect(!strchr(written(arena, report_write_markdown, &report), '\x1b'));
    expect(!starts_with(written(arena, write_csv, &report), "="));
}

void fuzz(Arena *arena, Bytes input)
{
    SCOPED(call_log_free) CallLog log = {".", .is_copy = true};
    SCOPED_FD int segment = open(segment_name(1).text, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    Verification verification;
    Error error;
    expect(write_all(segment, input.data, input.size));
    if (!call_log_refresh(&log, &error))
        return;
    expect(journal_verify(arena, &log.reader, NULL, &verification, &error));
    expect(verification.is_intact || verification.findings.count);
    write_reports(arena, &log);

    SCOPED_JSON json_t *memory = json_pack("{si}", "since_ms", 0);
    alerts_read_journal(&(Alerter){fixed_manifest(MANIFEST), "host", memory}, &log, &error);
}
