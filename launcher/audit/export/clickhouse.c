#include "audit/export/clickhouse.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/units.h"

#define BATCH_BYTES (8 * MIB)

enum {
    MOST_GAPS = 500, /* in one go */
    MONTH_LENGTH = sizeof "2026-01" - 1,
};

typedef enum {
    OF_CALL, /* as far as the record, so an event has its caller's names and no status */
    OF_RECORD,
    OF_EVENT,
} Origin;

static const struct {
    const char *name;
    const char *type;
    Origin origin;
} COLUMNS[] = {
    {"type", "String", OF_RECORD},
    {"reach_id", "String", OF_RECORD},
    {"tool", "String"},
    {"agent", "String"},
    {"user", "String"},
    {"role", "String"},
    {"environment", "String"},
    {"session", "String"},
    {"request_id", "String"},
    {"chain_id", "String"},
    {"manifest_sha256", "String"},
    {"status", "String"},
    {"reason", "String"},
    {"rule", "String"},
    {"exit_code", "Nullable(Int32)"},
    {"latency_ms", "Nullable(Float64)"},
    {"kind", "String", OF_RECORD},
    {"operation", "String", OF_EVENT},
    {"target", "String", OF_EVENT},
    {"action", "String", OF_RECORD},
};

bool clickhouse_check(const Exporter *exporter, Error *error)
{
    return http_check_url("clickhouse", exporter->server.url, error) &&
           (fnmatch("[A-Za-z_]*([A-Za-z0-9_])?(.[A-Za-z_]*([A-Za-z0-9_]))", exporter->server.table,
                    FNM_EXTMATCH) == 0 ||
            fail(error, REASON_USAGE,
                 "--table: `%.80s` is not TABLE or DATABASE.TABLE; use letters, digits and `_`",
                 exporter->server.table));
}

/* Should a record come twice all the same, a merge leaves one. */
static bool make_table(Exporter *exporter, Error *error)
{
    SCOPED(buffer_free) Buffer statement = {0};
    buffer_add_line(&statement,
                    "CREATE TABLE IF NOT EXISTS %s (host String, journal String, seq UInt64, "
                    "hash String, time DateTime('UTC'), time_ms UInt64,",
                    exporter->server.table);
    for (size_t i = 0; i < COUNT(COLUMNS); i++)
        buffer_add_line(&statement, "`%s` %s,", COLUMNS[i].name, COLUMNS[i].type);
    buffer_add_text(&statement, "record String) ENGINE = ReplacingMergeTree "
                                "PARTITION BY toYYYYMM(time) ORDER BY (journal, seq)");
    return clickhouse_execute(&exporter->server, &statement, error);
}

/* The table is made only where it is missing, so that an account needs no right to. */
static bool ask_head(Exporter *exporter, uint64_t least, Head *head, Error *error)
{
    SCOPED(buffer_free) Buffer statement = {0};
    SCOPED(response_free) HttpResponse answer = {0};
    buffer_add_line(&statement,
                    "SELECT count(), max(seq), argMax(hash, seq) FROM %s WHERE journal = '%s' "
                    "AND seq >= %" PRIu64 " FORMAT TabSeparated",
                    exporter->server.table, exporter->server.journal.hex, least);
    if (!clickhouse_query(&exporter->server, &statement, &answer, error) &&
        !(clickhouse_exception(&answer) == UNKNOWN_TABLE && make_table(exporter, error) &&
          clickhouse_query(&exporter->server, &statement, &answer, error)))
        return false;
    if (fnmatch("+([0-9])\t+([0-9])\t*([0-9a-f])?(\n)", buffer_text(&answer.body), FNM_EXTMATCH) !=
        0)
        return clickhouse_fail_unexpected(&exporter->server, &answer, error);
    char *rest = answer.body.data;
    uint64_t rows = strtoull(strsep(&rest, "\t"), NULL, 10);
    *head = (Head){strtoull(strsep(&rest, "\t"), NULL, 10)};
    exporter->may_have_gaps = rows && rows + MAX(least, 1) <= head->seq;
    return !rows || digest_parse(strsep(&rest, "\n"), &head->hash) ||
           clickhouse_fail_unexpected(&exporter->server, &answer, error);
}

typedef struct {
    Exporter *exporter;
    Buffer rows;
    uint64_t count;
    Timestamp month;
    Cursor last;
    Error *error;
    const char *edges; /* what is left of the answer on gaps */
    uint64_t gap_start;
    uint64_t gap_end; /* which the table has */
} Batch;

static bool flush(Batch *batch)
{
    Exporter *exporter = batch->exporter;
    if (batch->count && !(exporter->knows_cursor =
                              clickhouse_execute(&exporter->server, &batch->rows, batch->error)))
        return false;
    exporter->cursor = batch->last;
    exporter->shipped += batch->count;
    batch->count = 0;
    buffer_cut(&batch->rows, 0);
    return true;
}

static json_t *row_of(const Exporter *exporter, const ReplayStep *step, const Head *head,
                      uint64_t ms)
{
    const json_t *origins[] = {
        [OF_CALL] = step->call ?: step->record,
        [OF_RECORD] = step->record,
        [OF_EVENT] = json_object_get(step->record, "event"),
    };
    json_t *row =
        json_pack("{so ss sI ss sI sI so}", "host", json_name(exporter->host), "journal",
                  exporter->server.journal.hex, "seq", (json_int_t)head->seq, "hash",
                  head->hash.hex, "time", (json_int_t)ms / 1000, "time_ms", (json_int_t)ms,
                  "record", json_output(step->line->text, step->line->size));
    for (size_t i = 0; i < COUNT(COLUMNS); i++) {
        json_t *value = json_object_get(origins[COLUMNS[i].origin], COLUMNS[i].name);
        if (equal(COLUMNS[i].type, "String") ? json_is_string(value) : json_is_number(value))
            json_object_set(row, COLUMNS[i].name, value);
    }
    return row;
}

/* An insert is whole or nothing only within one partition, which is a month. */
static bool add_row(Batch *batch, const ReplayStep *step, const Head *head)
{
    uint64_t ms = record_ms(step->record, "time");
    Timestamp month = timestamp_of(ms);
    if ((batch->rows.size >= BATCH_BYTES ||
         strncmp(month.text, batch->month.text, MONTH_LENGTH) != 0) &&
        !flush(batch))
        return false;
    if (!batch->count++)
        buffer_add_line(&batch->rows, "INSERT INTO %s FORMAT JSONEachRow",
                        batch->exporter->server.table);
    SCOPED_JSON json_t *row = row_of(batch->exporter, step, head, ms);
    buffer_add_json(&batch->rows, row);
    batch->month = month;
    return true;
}

static bool add_record(void *context, const ReplayStep *step)
{
    Batch *batch = context;
    Exporter *exporter = batch->exporter;
    Cursor next;
    if (!cursor_advance(&next, step->line))
        return true;
    if (next.head.seq <= batch->last.head.seq) {
        exporter->out_of_order++;
        return true;
    }
    if (!add_row(batch, step, &next.head))
        return false;
    exporter->missing += next.head.seq - batch->last.head.seq - 1;
    batch->last = next;
    return true;
}

/* Returns whether there is one. */
static bool take_gap(Batch *batch)
{
    char *rest;
    batch->gap_start = strtoull(batch->edges, &rest, 10);
    batch->gap_end = strtoull(rest, &rest, 10);
    batch->edges = rest;
    return batch->gap_end;
}

static bool add_if_in_gap(void *context, const ReplayStep *step)
{
    Batch *batch = context;
    Cursor at;
    if (!cursor_advance(&at, step->line))
        return true;
    while (at.head.seq >= batch->gap_end)
        if (!take_gap(batch))
            return false;
    return at.head.seq < batch->gap_start || add_row(batch, step, &at.head);
}

/* A server that loses power may lose an insert that it has confirmed, and keep a later one. The
 * answer has each number at which a run of records ends or starts, but for the first start: the
 * rows before that may have been dropped on purpose. */
static bool fill_gaps(Exporter *exporter, CallLog *log, Error *error)
{
    SCOPED(buffer_free) Buffer statement = {0};
    SCOPED(response_free) HttpResponse answer = {0};
    buffer_add_line(&statement,
                    "SELECT edge FROM (SELECT DISTINCT seq FROM %s WHERE journal = '%s') "
                    "ARRAY JOIN [seq, seq + 1] AS edge GROUP BY edge HAVING count() = 1 "
                    "ORDER BY edge LIMIT 1, %d FORMAT TabSeparated",
                    exporter->server.table, exporter->server.journal.hex, 2 * MOST_GAPS);
    if (!clickhouse_query(&exporter->server, &statement, &answer, error))
        return false;
    Batch batch = {exporter, .last = exporter->cursor, .error = error, buffer_text(&answer.body)};
    if (!take_gap(&batch))
        return true;
    Cursor before = {{batch.gap_start - 1}};
    bool is_filled = cursor_find(&before, &log->reader, &(CursorStatus){0}, error) &&
                     call_log_replay(log, cursor_next(&before), "exporting", NULL, add_if_in_gap,
                                     &batch, error) &&
                     exporter->knows_cursor && flush(&batch);
    buffer_free(&batch.rows);
    return is_filled;
}

/* A follower asks too, since a server that has lost power may have lost what it had confirmed. */
static bool ask_cursor(Exporter *exporter, Error *error)
{
    uint64_t least = exporter->knows_cursor ? exporter->cursor.head.seq : 0;
    Head head = {0};
    if (!ask_head(exporter, least, &head, error) ||
        (least && !head.seq && !ask_head(exporter, 0, &head, error)))
        return false;
    exporter->cursor = (Cursor){head, head.seq ? exporter->cursor.position : 0};
    return true;
}

static bool find_start(Exporter *exporter, Reader *reader, Error *error)
{
    exporter->server.journal = journal_identity(reader->segments.items[0].path);
    if (!(exporter->knows_cursor = ask_cursor(exporter, error)))
        return false;
    uint64_t seq = exporter->cursor.head.seq;
    CursorStatus status;
    exporter->knows_cursor = false;
    if (!cursor_find(&exporter->cursor, reader, &status, error))
        return false;
    if (status == CURSOR_LOST)
        return fail(
            error, REASON_USAGE,
            "the table has a record %" PRIu64 " of this journal, which %s has not or has "
            "otherwise: it is an older copy, or was cut, rewritten or cloned. Keep both as "
            "evidence; move the folder and `audit.head` aside to start a new journal, or give "
            "another --table",
            seq, reader->folder);
    exporter->missing += exporter->cursor.head.seq - seq;
    exporter->knows_cursor = true;
    return true;
}

/* So that a power cut leaves the table with no record that the journal has lost. */
static void put_on_disk(const Reader *reader)
{
    SCOPED_FD int file =
        open(reader->segments.items[reader->segments.count - 1].path, O_RDONLY | O_CLOEXEC);
    if (file >= 0)
        fdatasync(file);
}

bool clickhouse_ship(Exporter *exporter, CallLog *log, Error *error)
{
    if (exporter->knows_cursor && exporter->end == reader_end(&log->reader))
        return true;
    if (!find_start(exporter, &log->reader, error))
        return false;
    put_on_disk(&log->reader);
    if (exporter->may_have_gaps && !fill_gaps(exporter, log, error)) {
        exporter->knows_cursor = false;
        return false;
    }
    Batch batch = {exporter, .last = exporter->cursor, .error = error};
    bool is_shipped = call_log_replay(log, cursor_next(&exporter->cursor), "exporting", NULL,
                                      add_record, &batch, error) &&
                      exporter->knows_cursor && flush(&batch);
    buffer_free(&batch.rows);
    bool is_first = !exporter->server.delivery.seq && exporter->cursor.head.seq;
    delivery_advance(&exporter->server.delivery, exporter->server.journal,
                     exporter->cursor.head.seq);
    if (is_first)
        delivery_forget_false_starts(&exporter->server.delivery);
    exporter->end = is_shipped ? reader_end(&log->reader) : 0;
    return is_shipped;
}
