#include "ship/clickhouse.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/units.h"
#include "ship/http.h"

#define BATCH_BYTES (8 * MIB)
#define UNKNOWN_TABLE "Code: 60"
#define ALREADY_RUNNING "Code: 216"

enum {
    PATIENCE_S = 120,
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

bool clickhouse_check(const Shipment *shipment, Error *error)
{
    return http_check_url("clickhouse", shipment->url, error) &&
           (fnmatch("[A-Za-z_]*([A-Za-z0-9_])?(.[A-Za-z_]*([A-Za-z0-9_]))", shipment->table,
                    FNM_EXTMATCH) == 0 ||
            fail(error, REASON_USAGE,
                 "--table: `%.80s` is not TABLE or DATABASE.TABLE; use letters, digits and `_`",
                 shipment->table));
}

/* ClickHouse runs one query of an ID at a time. So the question how far the table has come waits
 * for an insert that a killed exporter has left running. */
static bool run(const Shipment *shipment, const Buffer *statement, Buffer *answer, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    Post post = {
        shipment->url,
        arena_format(&arena, "query_id=reach-%s-%s", shipment->table, shipment->journal.hex),
        "text/plain; charset=utf-8", statement, PATIENCE_S};
    uint64_t deadline_us = monotonic_us() + PATIENCE_S * UINT64_C(1000000);
    while (!http_post(post, answer, error)) {
        if (!strstr(buffer_text(answer), ALREADY_RUNNING) || monotonic_us() > deadline_us)
            return false;
        usleep(100000);
    }
    return true;
}

/* Should a record come twice all the same, a merge leaves one. */
static bool make_table(const Shipment *shipment, Error *error)
{
    SCOPED(buffer_free) Buffer statement = {0};
    SCOPED(buffer_free) Buffer answer = {0};
    buffer_add_line(&statement,
                    "CREATE TABLE IF NOT EXISTS %s (host String, journal String, seq UInt64, "
                    "hash String, time DateTime('UTC'), time_ms UInt64,",
                    shipment->table);
    for (size_t i = 0; i < COUNT(COLUMNS); i++)
        buffer_add_line(&statement, "`%s` %s,", COLUMNS[i].name, COLUMNS[i].type);
    buffer_add_text(&statement, "record String) ENGINE = ReplacingMergeTree "
                                "PARTITION BY toYYYYMM(time) ORDER BY (journal, seq)");
    return run(shipment, &statement, &answer, error);
}

/* The table is made only where it is missing, so that an account needs no right to. */
static bool ask_head(const Shipment *shipment, uint64_t least, Head *head, Error *error)
{
    SCOPED(buffer_free) Buffer statement = {0};
    SCOPED(buffer_free) Buffer answer = {0};
    buffer_add_line(&statement,
                    "SELECT count(), max(seq), argMax(hash, seq) FROM %s WHERE journal = '%s' "
                    "AND seq >= %" PRIu64 " FORMAT TabSeparated",
                    shipment->table, shipment->journal.hex, least);
    if (!run(shipment, &statement, &answer, error) &&
        !(strstr(buffer_text(&answer), UNKNOWN_TABLE) && make_table(shipment, error) &&
          run(shipment, &statement, &answer, error)))
        return false;
    *head = (Head){0};
    char *rest = answer.data;
    const char *count = strsep(&rest, "\t");
    const char *seq = strsep(&rest, "\t");
    head->seq = seq ? strtoull(seq, NULL, 10) : 0;
    return (rest && (equal(count, "0") || digest_parse(strsep(&rest, "\n"), &head->hash))) ||
           fail(error, REASON_AUDIT_UNAVAILABLE,
                "what answers at --clickhouse is not ClickHouse; give its HTTP port, such as 8123");
}

typedef struct {
    Shipment *shipment;
    Buffer rows;
    uint64_t count;
    Timestamp month;
    Cursor last;
    Error *error;
} Batch;

static bool flush(Batch *batch)
{
    Shipment *shipment = batch->shipment;
    SCOPED(buffer_free) Buffer answer = {0};
    if (batch->count &&
        !(shipment->knows_cursor = run(shipment, &batch->rows, &answer, batch->error)))
        return false;
    shipment->cursor = batch->last;
    shipment->shipped += batch->count;
    batch->count = 0;
    buffer_cut(&batch->rows, 0);
    return true;
}

static json_t *row_of(const Shipment *shipment, const Step *step, const Head *head, uint64_t ms)
{
    const json_t *origins[] = {
        [OF_CALL] = step->call ?: step->record,
        [OF_RECORD] = step->record,
        [OF_EVENT] = json_object_get(step->record, "event"),
    };
    json_t *row =
        json_pack("{so ss sI ss sI sI so}", "host", json_name(shipment->host), "journal",
                  shipment->journal.hex, "seq", (json_int_t)head->seq, "hash", head->hash.hex,
                  "time", (json_int_t)ms / 1000, "time_ms", (json_int_t)ms, "record",
                  json_output(step->line->text, step->line->size));
    for (size_t i = 0; i < COUNT(COLUMNS); i++) {
        json_t *value = json_object_get(origins[COLUMNS[i].origin], COLUMNS[i].name);
        if (equal(COLUMNS[i].type, "String") ? json_is_string(value) : json_is_number(value))
            json_object_set(row, COLUMNS[i].name, value);
    }
    return row;
}

/* An insert is whole or nothing only within one partition, which is a month. */
static bool add_record(void *context, const Step *step)
{
    Batch *batch = context;
    Shipment *shipment = batch->shipment;
    Cursor next;
    if (!cursor_advance(&next, step->line))
        return true;
    if (next.head.seq <= batch->last.head.seq) {
        shipment->out_of_order++;
        return true;
    }
    uint64_t ms = record_ms(step->record, "time");
    Timestamp month = timestamp_of(ms);
    if ((batch->rows.size >= BATCH_BYTES ||
         strncmp(month.text, batch->month.text, MONTH_LENGTH) != 0) &&
        !flush(batch))
        return false;
    if (!batch->count++)
        buffer_add_line(&batch->rows, "INSERT INTO %s FORMAT JSONEachRow", shipment->table);
    SCOPED_JSON json_t *row = row_of(shipment, step, &next.head, ms);
    buffer_add_json(&batch->rows, row);
    shipment->missing += next.head.seq - batch->last.head.seq - 1;
    batch->month = month;
    batch->last = next;
    return true;
}

/* A follower asks too, since a server that has lost power may have lost what it had confirmed. */
static bool ask_cursor(Shipment *shipment, Error *error)
{
    uint64_t least = shipment->knows_cursor ? shipment->cursor.head.seq : 0;
    Head head;
    if (!ask_head(shipment, least, &head, error) ||
        (least && !head.seq && !ask_head(shipment, 0, &head, error)))
        return false;
    shipment->cursor = (Cursor){head, head.seq ? shipment->cursor.place : 0};
    return true;
}

static bool find_start(Shipment *shipment, Reader *reader, Error *error)
{
    shipment->journal = journal_identity(reader->segments.items[0].path);
    if (!(shipment->knows_cursor = ask_cursor(shipment, error)))
        return false;
    uint64_t seq = shipment->cursor.head.seq;
    Whereabouts whereabouts;
    shipment->knows_cursor = false;
    if (!cursor_find(&shipment->cursor, reader, &whereabouts, error))
        return false;
    if (whereabouts == CURSOR_LOST)
        return fail(
            error, REASON_USAGE,
            "the table has a record %" PRIu64 " of this journal, which %s has not or has "
            "otherwise: it is an older copy, or was cut, rewritten or cloned. Keep both as "
            "evidence; move the folder aside to start a new journal, or give another --table",
            seq, reader->folder);
    shipment->missing += shipment->cursor.head.seq - seq;
    shipment->knows_cursor = true;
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

bool clickhouse_ship(Shipment *shipment, Trail *trail, Error *error)
{
    if (shipment->knows_cursor && shipment->end == reader_end(&trail->reader))
        return true;
    if (!find_start(shipment, &trail->reader, error))
        return false;
    put_on_disk(&trail->reader);
    Batch batch = {shipment, .last = shipment->cursor, .error = error};
    bool is_shipped = trail_replay(trail, cursor_next(&shipment->cursor), "exporting", NULL,
                                   add_record, &batch, error) &&
                      shipment->knows_cursor && flush(&batch);
    buffer_free(&batch.rows);
    shipment->end = is_shipped ? reader_end(&trail->reader) : 0;
    return is_shipped;
}
