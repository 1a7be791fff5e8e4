/* reach audit export */
#include <inttypes.h>

#include "audit/export/clickhouse.h"
#include "audit/export/http.h"
#include "audit/report/csv.h"
#include "base/clock.h"
#include "base/path.h"
#include "cli/audit.h"
#include "state/folder.h"

enum {
    FORMAT_LINES,
    FORMAT_CSV,
};

enum {
    MOST_TRIES = 3,
    BETWEEN_INSERTS_US = 1000000, /* ClickHouse makes a part of each */
};

static const Word FORMATS[] = {
    {"jsonl", FORMAT_LINES}, {"json", FORMAT_LINES}, {"csv", FORMAT_CSV}, {0}};

typedef struct {
    Trail *trail;
    int format;
    FILE *stream;
    uint64_t calls;
    uint64_t first_ms;
    uint64_t last_ms;
} Writing;

/* Calls come by their time, which so tells how far it has come. */
static void tell_progress(Writing *writing, const json_t *call)
{
    Progress *progress = writing->trail->reader.progress;
    if (!progress || isatty(fileno(writing->stream)) || writing->calls++ % 256)
        return;
    uint64_t ms = record_ms(call, "time");
    writing->first_ms = writing->first_ms ?: ms;
    if (writing->last_ms > ms + 1)
        progress("exporting", ms - writing->first_ms, writing->last_ms - writing->first_ms);
}

static bool write_call(void *context, json_t *call)
{
    Writing *writing = context;
    SCOPED_MEMORY char *line = writing->format == FORMAT_LINES ? json_line(call) : NULL;
    if (line)
        fprintf(writing->stream, "%s\n", line);
    else
        csv_write_call(writing->stream, call);
    tell_progress(writing, call);
    return !ferror(writing->stream);
}

static bool note_time(void *ms, json_t *call)
{
    *(uint64_t *)ms = record_ms(call, "time");
    return true;
}

static int write_file(Inquest *inquest, Arena *arena, const Arguments *arguments)
{
    Trail *trail = &inquest->trail;
    Writing writing = {trail};
    Filter newest = {.until_ms = inquest->filter.until_ms, .newest = 1};
    Error *error = &inquest->error;
    if (!output_format(arena, arguments, FORMATS, &writing.format, error) ||
        !inquest_refresh(inquest) ||
        !trail_select(trail, &newest, note_time, &writing.last_ms, error) ||
        !(writing.stream = output_open(arguments, trail, error)))
        return trouble(error);
    if (writing.format == FORMAT_CSV)
        csv_write_header(writing.stream);
    bool is_read = trail_select(trail, &inquest->filter, write_call, &writing, error);
    if (trail->reader.progress)
        trail->reader.progress("", 1, 1);
    return output_close(arguments, writing.stream, error) && is_read ? STATUS_FINE : trouble(error);
}

/* Two would each find the same records missing. To a prune, a new password is no new destination.
 */
static int lock_out_others(Arena *arena, const Trail *trail, Shipment *shipment, Error *error)
{
    const char *route = arena_format(arena, "%s %s %s", shipment->url, shipment->table,
                                     path_real(arena, trail->folder));
    const char *state_folder;
    const char *to =
        arena_format(arena, "the table %s at %s", shipment->table, http_host(arena, shipment->url));
    const char *database = strstr(shipment->url, "database=");
    if (database)
        to = arena_format(arena, "%s, %.*s", to, (int)strcspn(database, "&#"), database);
    shipment->delivery = (Delivery){to, trail->folder};
    if (!state_folder_locate(arena, NULL, &state_folder, error) ||
        !delivery_open(&shipment->delivery, arena, state_folder, to, error))
        return -1;
    return state_claim_folder(arena, state_folder, state_name_for(arena, "exports", route),
                              "`reach audit export` is shipping this journal to that table", error);
}

/* Returns whether there was any. */
static bool tell_of_gaps(Shipment *shipment)
{
    bool has_gaps = shipment->missing || shipment->out_of_order;
    if (has_gaps)
        print_line(stderr,
                   "reach: the table lacks %" PRIu64
                   " records that were pruned or removed first, and %" PRIu64
                   " that are out of order; see `reach audit verify`, and export before pruning",
                   shipment->missing, shipment->out_of_order);
    shipment->missing = shipment->out_of_order = 0;
    return has_gaps;
}

/* After a pause that the server has asked for, only the table can say what it has. */
static bool ship_once(Inquest *inquest, Shipment *shipment)
{
    for (int tries = 1; inquest_refresh(inquest); tries++) {
        if (clickhouse_ship(shipment, &inquest->trail, &inquest->error))
            return true;
        if (!inquest->error.retry_after_ms || tries == MOST_TRIES)
            break;
    }
    return false;
}

static int follow(Inquest *inquest, Shipment *shipment)
{
    for (;; usleep(BETWEEN_INSERTS_US)) {
        bool has_failed = !inquest_is_early(inquest) && !ship_once(inquest, shipment);
        tell_of_gaps(shipment);
        if (has_failed && inquest->error.reason == REASON_USAGE)
            return trouble(&inquest->error);
        if (!inquest_pause(inquest, has_failed))
            return STATUS_FINE;
    }
}

static int ship(Inquest *inquest, Arena *arena, const Arguments *arguments)
{
    Shipment shipment = {option_value(arguments, "clickhouse"),
                         option_value(arguments, "table") ?: "reach_audit",
                         host_name(arena, arguments)};
    SCOPED_FD int lock = clickhouse_check(&shipment, &inquest->error)
                             ? lock_out_others(arena, &inquest->trail, &shipment, &inquest->error)
                             : -1;
    if (lock < 0)
        return trouble(&inquest->error);
    if (option_value(arguments, "follow"))
        return follow(inquest, &shipment);
    if (!ship_once(inquest, &shipment)) {
        error_add(&inquest->error, "Nothing is lost: the next run goes on from what the table has");
        return trouble(&inquest->error);
    }
    if (option_value(arguments, "json"))
        print_json(json_pack("{sI ss ss}", "shipped", (json_int_t)shipment.shipped, "journal",
                             shipment.journal.hex, "head", shipment.cursor.head.hash.hex));
    else
        printf("shipped %" PRIu64 " records; %s has this journal up to record %" PRIu64 "\n",
               shipment.shipped, shipment.table, shipment.cursor.head.seq);
    return tell_of_gaps(&shipment) ? STATUS_FINDINGS : STATUS_FINE;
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
    SCOPED(inquest_free) Inquest inquest = {0};
    const char *of_table = NULL, *of_file = NULL;
    for_each(given, arguments->given) {
        of_table = given->option < OPTIONS + 5 ? given->option->name : of_table;
        of_file = given->option >= OPTIONS + 7 ? given->option->name : of_file;
    }
    bool ships = option_value(arguments, "clickhouse") && of_table;
    if (of_table && of_file)
        error_set(&inquest.error, REASON_USAGE, 0,
                  "--%s is for ClickHouse, which gets every record, and --%s for a file; keep one",
                  of_table, of_file);
    else if (of_table && !ships)
        error_set(
            &inquest.error, REASON_USAGE, 0,
            "--%s is for ClickHouse; give --clickhouse, or follow with `reach audit tail --json`",
            of_table);
    else if (inquest_begin(&inquest, arena, arguments))
        return (ships ? ship : write_file)(&inquest, arena, arguments);
    return trouble(&inquest.error);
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
