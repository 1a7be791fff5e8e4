#include "cli/audit.h"

#include <fcntl.h>

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <sys/param.h>

#include "audit/journal/journal.h"
#include "audit/query/refresh.h"
#include "base/clock.h"
#include "policy/manifest/values.h"

enum {
    PAUSE_MS = 200,
    PAUSE_AFTER_FAILURE_MS = 2000,
    PROGRESS_EVERY_US = 200000,
};

/* Quick work shows nothing. */
static void show_progress(const char *work, uint64_t done, uint64_t total)
{
    static uint64_t last_us;
    static bool is_shown;
    uint64_t now_us = monotonic_us();
    if (done >= total) {
        fputs(is_shown ? "\r\033[K" : "", stderr);
        is_shown = false;
        last_us = 0;
    } else if (last_us && now_us - last_us > PROGRESS_EVERY_US) {
        fprintf(stderr, "\rreach: %s, %" PRIu64 "%%\033[K", work, 100 * done / total);
        is_shown = true;
        last_us = now_us;
    } else if (!last_us) {
        last_us = now_us;
    }
}

static bool locate(CallLog *log, Arena *arena, const Arguments *arguments, Error *error)
{
    const char *copy = option_value(arguments, "journal");
    log->reader.progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    log->is_copy = copy;
    if (!state_folder_locate(arena, NULL, &log->state_folder, error) && !copy)
        return false;
    log->folder = journal_folder(arena, copy ?: log->state_folder);
    if (copy && faccessat(AT_FDCWD, log->folder, X_OK, AT_EACCESS) <
                    0) /* no copy of a whole state folder */
        log->folder = copy;
    return true;
}

bool option_time(const Arguments *arguments, const char *name, uint64_t *ms, Error *error)
{
    const char *text = option_value(arguments, name);
    uint64_t ago_ms;
    if (text && amount_parse(UNIT_MILLISECONDS, text, &ago_ms))
        *ms = realtime_ms() - MIN(ago_ms, realtime_ms() - 1);
    else if (text && !timestamp_parse(text, ms))
        return fail(error, REASON_USAGE,
                    "--%s: `%.80s` is no time; give one such as 2h or 30d for so long ago, "
                    "2026-12-01, 2026-12-01T09:30 in UTC, or 2026-12-01T09:30+08:00",
                    name, text);
    *ms += text && !*ms; /* 0 stands for no time at all */
    return true;
}

/* A mistyped status or reason would read as "no such calls". */
static bool read_field(Arena *arena, const Arguments *arguments, CallField field, Texts *texts,
                       Error *error)
{
    char *name = arena_copy(arena, FIELD_WORDS[field].word);
    if (strchr(name, '_'))
        *strchr(name, '_') = '-';
    bool is_word = field == FIELD_STATUS || field == FIELD_REASON;
    Strings values = (is_word ? option_items : option_values)(arena, arguments, name);
    for_each(value, values) {
        const char *advice = outcome_advice(arena, field, *value);
        if (advice)
            return fail(error, REASON_USAGE, "there is no %s `%.80s`%s", name, *value, advice);
        list_add(arena, texts, (Text){*value});
    }
    return true;
}

static bool read_filter(Filter *filter, Arena *arena, const Arguments *arguments, Error *error)
{
    CallRule *condition = &filter->condition;
    for (CallField field = 0; field < FIELD_COUNT; field++)
        if (!read_field(arena, arguments, field, &condition->fields[field], error))
            return false;
    Strings targets = option_values(arena, arguments, "target");
    for_each(target, targets) {
        if (check_address_target(*target))
            return fail(error, REASON_USAGE, "--target: `%.80s` %s", *target,
                        check_address_target(*target));
        list_add(arena, &condition->targets, (Text){*target});
    }
    filter->values = option_values(arena, arguments, "value");
    const char *wanted = option_value(arguments, "args");
    filter->arguments = wanted ? json_loads(wanted, JSON_REJECT_DUPLICATES, NULL) : NULL;
    if (wanted && !json_is_object(filter->arguments))
        return fail(
            error, REASON_USAGE,
            "--args is not a JSON object such as '{\"table\": \"orders\"}'; to find a value "
            "in any argument, use --value");
    return option_amount(arguments, "last", UNIT_COUNT, &filter->newest, error) &&
           option_time(arguments, "since", &filter->since_ms, error) &&
           option_time(arguments, "until", &filter->until_ms, error) &&
           (!filter->until_ms || filter->since_ms < filter->until_ms ||
            fail(error, REASON_USAGE, "--since %s is not before --until %s; swap or widen them",
                 timestamp_of(filter->since_ms).text, timestamp_of(filter->until_ms).text));
}

bool query_begin(AuditQuery *query, Arena *arena, const Arguments *arguments)
{
    return locate(&query->log, arena, arguments, &query->error) &&
           read_filter(&query->filter, arena, arguments, &query->error);
}

static bool is_absent(const char *path)
{
    return access(path, F_OK) < 0 && errno == ENOENT;
}

bool query_has_no_journal(const AuditQuery *query)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *folder = query->log.folder;
    return !query->log.is_copy && is_absent(folder) &&
           is_absent(arena_format(&arena, "%s" ANCHOR_SUFFIX, folder));
}

bool query_refresh(AuditQuery *query)
{
    const CallLog *log = &query->log;
    if (query_has_no_journal(query))
        return fail(&query->error, REASON_USAGE,
                    "no call has been recorded in %s; run as the user that made the calls, with "
                    "their $REACH_STATE_DIR, or give --journal",
                    log->folder);
    if (!call_log_refresh(&query->log, &query->error))
        return false;
    uint64_t losses = log->losses + (log->reader.loss.last.seq > 0);
    if (losses > query->losses)
        print_line(stderr, "reach: records are missing from the journal; `reach audit verify` "
                           "says which");
    query->losses = losses;
    if (*log->index_error.message && !query->has_warned_of_index)
        print_line(stderr, "reach: the index lasts for this query only: %s",
                   log->index_error.message);
    if (log->unreadable > query->unreadable)
        print_line(stderr,
                   "reach: %" PRIu64
                   " lines of the journal are no record; `reach audit verify` says where",
                   log->unreadable);
    query->has_warned_of_index = *log->index_error.message;
    query->unreadable = log->unreadable;
    return true;
}

static bool take_time(void *ms, const Line *line)
{
    SCOPED_JSON json_t *record = line_record(line);
    *(uint64_t *)ms = record_ms(record, "time");
    return !record;
}

bool query_select(AuditQuery *query, CallVisitor *visit, void *context)
{
    CallLog *log = &query->log;
    uint64_t first_ms = 0;
    if (!query_refresh(query) ||
        !call_log_select(log, &query->filter, visit, context, &query->error))
        return false;
    if (!log->has_matched && reader_walk(&log->reader, 0, NULL, take_time, &first_ms, &(Error){0}))
        print_line(stderr, "reach: no call matches in %s, which %s%s", log->folder,
                   first_ms ? "goes back to " : "is empty",
                   first_ms ? timestamp_of(first_ms).text : "");
    return true;
}

void query_free(AuditQuery *query)
{
    call_log_free(&query->log);
    json_decref(query->filter.arguments);
}

bool query_pause(AuditQuery *query, bool has_failed)
{
    if (has_failed && !equal(query->error.message, query->last_error.message))
        print_line(stderr, "reach: %s. Trying again", query->error.message);
    else if (!has_failed && *query->last_error.message)
        print_line(stderr, "reach: it works again");
    query->last_error = has_failed ? query->error : (Error){0};
    struct pollfd output = {STDOUT_FILENO};
    return fflush(stdout) == 0 &&
           poll(&output, 1, has_failed ? PAUSE_AFTER_FAILURE_MS : PAUSE_MS) <= 0;
}

const char *host_name(Arena *arena, const Arguments *arguments)
{
    char *own = arena_alloc(arena, HOST_NAME_MAX + 1);
    gethostname(own, HOST_NAME_MAX);
    return option_value(arguments, "host") ?: own;
}

const char *name_at(Arena *arena, const json_t *object, const char *key)
{
    return name_from_json(arena, json_text_at(object, key));
}
