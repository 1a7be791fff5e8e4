#include "cli/audit.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>

#include "audit/journal/journal.h"
#include "base/clock.h"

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

static bool locate(Trail *trail, Arena *arena, const Arguments *arguments, Error *error)
{
    const char *copy = option_value(arguments, "journal");
    trail->reader.progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    trail->is_copy = copy;
    if (!state_folder_locate(arena, NULL, &trail->state_folder, error) && !copy)
        return false;
    trail->folder = journal_folder(arena, copy ?: trail->state_folder);
    if (copy && access(trail->folder, X_OK) < 0) /* no copy of a whole state folder */
        trail->folder = copy;
    return true;
}

bool inquest_begin(Inquest *inquest, Arena *arena, const Arguments *arguments)
{
    return locate(&inquest->trail, arena, arguments, &inquest->error) &&
           options_read_filter(&inquest->filter, arena, arguments, &inquest->error);
}

static bool is_absent(const char *path)
{
    return access(path, F_OK) < 0 && errno == ENOENT;
}

bool inquest_is_early(const Inquest *inquest)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *folder = inquest->trail.folder;
    return !inquest->trail.is_copy && is_absent(folder) &&
           is_absent(arena_format(&arena, "%s" ANCHOR_SUFFIX, folder));
}

bool inquest_refresh(Inquest *inquest)
{
    const Trail *trail = &inquest->trail;
    if (inquest_is_early(inquest))
        return fail(&inquest->error, REASON_USAGE,
                    "no call has been recorded in %s; run as the user that made the calls, with "
                    "their $REACH_STATE_DIR, or give --journal",
                    trail->folder);
    if (!trail_refresh(&inquest->trail, &inquest->error))
        return false;
    uint64_t losses = trail->losses + (trail->reader.loss.last.seq > 0);
    if (losses > inquest->losses)
        print_line(stderr, "reach: records are missing from the journal; `reach audit verify` "
                           "says which");
    inquest->losses = losses;
    if (*trail->index_trouble.message && !inquest->told_of_index)
        print_line(stderr, "reach: the index lasts for this query only: %s",
                   trail->index_trouble.message);
    if (trail->unreadable > inquest->unreadable)
        print_line(stderr,
                   "reach: %" PRIu64
                   " lines of the journal are no record; `reach audit verify` says where",
                   trail->unreadable);
    inquest->told_of_index = *trail->index_trouble.message;
    inquest->unreadable = trail->unreadable;
    return true;
}

typedef struct {
    CallVisitor *visit;
    void *context;
    bool has_any;
} Selecting;

static bool pass_on(void *context, json_t *call)
{
    Selecting *selecting = context;
    selecting->has_any = true;
    return selecting->visit(selecting->context, call);
}

static bool take_time(void *ms, const Line *line)
{
    SCOPED_JSON json_t *record = line_record(line);
    *(uint64_t *)ms = record_ms(record, "time");
    return !record;
}

bool inquest_select(Inquest *inquest, CallVisitor *visit, void *context)
{
    Trail *trail = &inquest->trail;
    Selecting selecting = {visit, context};
    uint64_t first_ms = 0;
    if (!inquest_refresh(inquest) ||
        !trail_select(trail, &inquest->filter, pass_on, &selecting, &inquest->error))
        return false;
    if (!selecting.has_any &&
        reader_walk(&trail->reader, 0, NULL, take_time, &first_ms, &(Error){0}))
        print_line(stderr, "reach: no call matches in %s, which %s%s", trail->folder,
                   first_ms ? "goes back to " : "is empty",
                   first_ms ? timestamp_of(first_ms).text : "");
    return true;
}

void inquest_free(Inquest *inquest)
{
    trail_free(&inquest->trail);
    json_decref(inquest->filter.arguments);
}

bool inquest_pause(Inquest *inquest, bool has_failed)
{
    if (has_failed && !equal(inquest->error.message, inquest->last_complaint.message))
        print_line(stderr, "reach: %s. Trying again", inquest->error.message);
    else if (!has_failed && *inquest->last_complaint.message)
        print_line(stderr, "reach: it works again");
    inquest->last_complaint = has_failed ? inquest->error : (Error){0};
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
