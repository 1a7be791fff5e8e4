#include "cli/audit.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <sys/param.h>

#include "audit/journal.h"
#include "base/clock.h"
#include "base/path.h"
#include "manifest/values.h"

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

Strings option_items(Arena *arena, const Arguments *arguments, const char *name)
{
    Strings values = option_values(arena, arguments, name);
    Strings items = {0};
    for_each(value, values)
        for (char *rest = arena_copy(arena, *value); rest;) {
            const char *item = strsep(&rest, ",");
            list_add(arena, &items, item + strspn(item, " "));
        }
    return items;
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

bool inquest_begin(Inquest *inquest, Arena *arena, const Arguments *arguments)
{
    return locate(&inquest->trail, arena, arguments, &inquest->error) &&
           read_filter(&inquest->filter, arena, arguments, &inquest->error);
}

bool inquest_is_early(const Inquest *inquest)
{
    return !inquest->trail.is_copy && access(inquest->trail.folder, F_OK) < 0 && errno == ENOENT;
}

bool inquest_refresh(Inquest *inquest)
{
    const Trail *trail = &inquest->trail;
    if (!trail_refresh(&inquest->trail, &inquest->error))
        return false;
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

bool inquest_select(Inquest *inquest, CallVisitor *visit, void *context)
{
    if (!inquest_is_early(inquest))
        return inquest_refresh(inquest) &&
               trail_select(&inquest->trail, &inquest->filter, visit, context, &inquest->error);
    print_line(stderr, "reach: no call has been recorded in %s", inquest->trail.folder);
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

static bool fail_to_write(const char *path, Error *error)
{
    return fail(error, REASON_USAGE,
                "cannot write %s: %m; give --output a file that can be written", path);
}

FILE *output_open(const Arguments *arguments, const Trail *trail, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *path = option_value(arguments, "output");
    if (!path || equal(path, "-"))
        return stdout;
    if (path_within(path_resolve(&arena, path_absolute(&arena, path)).path,
                    path_resolve(&arena, path_absolute(&arena, trail->folder)).path) &&
        ends_with(path, ".jsonl")) {
        error_set(error, REASON_USAGE, 0, "%s is in the journal's folder; give --output another",
                  path);
        return NULL;
    }
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    struct stat status;
    if (file < 0)
        fail_to_write(path, error);
    else if (fstat(file, &status) == 0 && S_ISREG(status.st_mode))
        fchmod(file, status.st_mode & S_IRWXU); /* of one that was there */
    return file < 0 ? NULL : allocated(fdopen(file, "w"));
}

bool output_close(const Arguments *arguments, FILE *stream, Error *error)
{
    bool has_failed = stream != stdout && ferror(stream);
    return stream == stdout || (fclose(stream) == 0 && !has_failed) ||
           fail_to_write(option_value(arguments, "output"), error);
}

bool output_format(Arena *arena, const Arguments *arguments, const Word *formats, int *format,
                   Error *error)
{
    const char *named = option_value(arguments, "format");
    const char *dot = strrchr(option_value(arguments, "output") ?: "", '.');
    *format = ((dot ? word_find(formats, dot + 1) : NULL) ?: formats)->value;
    return !named || option_word(arena, "format", formats, named, format, error);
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
