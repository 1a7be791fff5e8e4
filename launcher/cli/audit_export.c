/* reach audit export */
#include <inttypes.h>

#include "audit/export/clickhouse.h"
#include "audit/report/csv.h"
#include "base/clock.h"
#include "base/path.h"
#include "cli/audit.h"
#include "cli/audit_output.h"
#include "state/folder.h"

enum {
    MOST_TRIES = 3,
    BETWEEN_INSERTS_US = 1000000, /* ClickHouse makes a part of each */
};

static const Word FORMATS[] = {{"jsonl", false}, {"json", false}, {"csv", true}, {0}};

typedef struct {
    CallLog *log;
    int is_csv;
    FILE *stream;
    uint64_t calls;
    uint64_t first_ms;
    uint64_t last_ms;
} FileExport;

/* Calls come by their time, which so tells how far it has come. */
static void report_progress(FileExport *file, const json_t *call)
{
    Progress *progress = file->log->reader.progress;
    if (!progress || isatty(fileno(file->stream)) || file->calls++ % 256)
        return;
    uint64_t ms = record_ms(call, "time");
    file->first_ms = file->first_ms ?: ms;
    if (file->last_ms > ms + 1)
        progress("exporting", ms - file->first_ms, file->last_ms - file->first_ms);
}

static bool write_call(void *context, json_t *call)
{
    FileExport *file = context;
    SCOPED_MEMORY char *line = file->is_csv ? NULL : json_line(call);
    if (line)
        fprintf(file->stream, "%s\n", line);
    else
        csv_write_call(file->stream, call);
    report_progress(file, call);
    return !ferror(file->stream);
}

static bool note_time(void *ms, json_t *call)
{
    *(uint64_t *)ms = record_ms(call, "time");
    return true;
}

static int write_file(AuditQuery *query, Arena *arena, const Arguments *arguments)
{
    CallLog *log = &query->log;
    FileExport file = {log};
    Filter newest = {.until_ms = query->filter.until_ms, .newest = 1};
    Error *error = &query->error;
    if (!output_format(arena, arguments, FORMATS, &file.is_csv, error) || !query_refresh(query) ||
        !call_log_select(log, &newest, note_time, &file.last_ms, error) ||
        !(file.stream = output_open(arguments, log->folder, error)))
        return trouble(error);
    if (file.is_csv)
        csv_write_header(file.stream);
    bool is_read = call_log_select(log, &query->filter, write_call, &file, error);
    if (log->reader.progress)
        log->reader.progress("", 1, 1);
    return output_close(arguments, file.stream, error) && is_read ? STATUS_FINE : trouble(error);
}

/* Two would each find the same records missing. To a prune, a new password is no new destination.
 */
static int lock_out_others(Arena *arena, const CallLog *log, Exporter *exporter, Error *error)
{
    const char *route = arena_format(arena, "%s %s %s", exporter->server.url,
                                     exporter->server.table, path_real(arena, log->folder));
    const char *state_folder;
    const char *to = arena_format(arena, "the table %s at %s", exporter->server.table,
                                  http_host(arena, exporter->server.url));
    const char *database = strstr(exporter->server.url, "database=");
    if (database)
        to = arena_format(arena, "%s, %.*s", to, (int)strcspn(database, "&#"), database);
    exporter->server.delivery = (Delivery){to, log->folder};
    if (!state_folder_locate(arena, NULL, &state_folder, error) ||
        !delivery_open(&exporter->server.delivery, arena, state_folder, to, error))
        return -1;
    return state_claim_folder(arena, state_folder, state_name_for(arena, "exports", route),
                              "`reach audit export` is shipping this journal to that table", error);
}

/* Returns whether there was any. */
static bool report_gaps(Exporter *exporter)
{
    bool has_gaps = exporter->missing || exporter->out_of_order;
    if (has_gaps)
        print_line(stderr,
                   "reach: the table lacks %" PRIu64
                   " records that were pruned or removed first, and %" PRIu64
                   " that are out of order; see `reach audit verify`, and export before pruning",
                   exporter->missing, exporter->out_of_order);
    exporter->missing = exporter->out_of_order = 0;
    return has_gaps;
}

/* After a pause that the server has asked for, only the table can say what it has. */
static bool ship_once(AuditQuery *query, Exporter *exporter)
{
    for (int tries = 1; query_refresh(query); tries++) {
        if (clickhouse_ship(exporter, &query->log, &query->error))
            return true;
        if (!query->error.retry_after_ms || tries == MOST_TRIES)
            break;
    }
    return false;
}

static int follow(AuditQuery *query, Exporter *exporter)
{
    for (;; usleep(BETWEEN_INSERTS_US)) {
        bool has_failed = !query_has_no_journal(query) && !ship_once(query, exporter);
        report_gaps(exporter);
        if (has_failed && query->error.reason == REASON_USAGE)
            return trouble(&query->error);
        if (!query_pause(query, has_failed))
            return STATUS_FINE;
    }
}

static int ship(AuditQuery *query, Arena *arena, const Arguments *arguments)
{
    Exporter exporter = {
        {option_value(arguments, "clickhouse"), option_value(arguments, "table") ?: "reach_audit"},
        host_name(arena, arguments)};
    SCOPED_FD int lock = clickhouse_check(&exporter, &query->error)
                             ? lock_out_others(arena, &query->log, &exporter, &query->error)
                             : -1;
    if (lock < 0)
        return trouble(&query->error);
    if (option_value(arguments, "follow"))
        return follow(query, &exporter);
    if (!ship_once(query, &exporter)) {
        error_add(&query->error, "Nothing is lost: the next run goes on from what the table has");
        return trouble(&query->error);
    }
    if (option_value(arguments, "json"))
        print_json(json_pack("{sI ss ss}", "shipped", (json_int_t)exporter.shipped, "journal",
                             exporter.server.journal.hex, "head", exporter.cursor.head.hash.hex));
    else
        printf("shipped %" PRIu64 " records; %s has this journal up to record %" PRIu64 "\n",
               exporter.shipped, exporter.server.table, exporter.cursor.head.seq);
    return report_gaps(&exporter) ? STATUS_FINDINGS : STATUS_FINE;
}

/* The first five are for ClickHouse alone, and the next two for either. */
static const Option OPTIONS[] = {
    {"clickhouse", "URL", "ship every record there, as in http://USER:PASSWORD@HOST:8123",
     "REACH_CLICKHOUSE"},
    {"ship", NULL, "ship to $REACH_CLICKHOUSE, as --follow, --table and --host do too"},
    {"table", "NAME", "TABLE or DATABASE.TABLE, which is made if need be; else reach_audit"},
    {"host", "NAME", "for the table's column; else this machine's name"},
    OPTION_FOLLOW,
    OPTION_JSON,
    OPTIONS_FILTER,
    {"format", "NAME", "jsonl or csv; else as --output ends, else jsonl"},
    {"output", "FILE", "else standard output"},
    {0},
};

static int export(Arena *arena, const Arguments *arguments)
{
    SCOPED(query_free) AuditQuery query = {0};
    const char *of_table = NULL, *of_file = NULL;
    for_each(given, arguments->given) {
        of_table = given->option < OPTIONS + 5 ? given->option->name : of_table;
        of_file = given->option >= OPTIONS + 7 ? given->option->name : of_file;
    }
    bool ships = option_value(arguments, "clickhouse") && of_table;
    if (of_table && of_file)
        error_set(&query.error, REASON_USAGE, 0,
                  "--%s is for ClickHouse, which gets every record, and --%s for a file; keep one",
                  of_table, of_file);
    else if (of_table && !ships)
        error_set(
            &query.error, REASON_USAGE, 0,
            "--%s is for ClickHouse; give --clickhouse, or follow with `reach audit tail --json`",
            of_table);
    else if (query_begin(&query, arena, arguments))
        return (ships ? ship : write_file)(&query, arena, arguments);
    return trouble(&query.error);
}

const Command COMMAND_AUDIT_EXPORT = {
    "audit export",
    {"reach audit export",
     "Writes calls as JSON Lines or CSV, or ships the journal to ClickHouse.\nShipping goes on "
     "from "
     "what the table has, so it can be run again at any time.",
     "reach audit export --since 1d --output calls.csv", OPTIONS},
    .run = export,
};
