/* reach audit alerts */
#include <sys/statvfs.h>

#include "audit/export/alerts.h"
#include "audit/export/http.h"
#include "audit/export/notifier.h"
#include "audit/journal/write_failure.h"
#include "base/clock.h"
#include "base/path.h"
#include "cli/audit.h"
#include "state/folder.h"
#include "state/store.h"

enum {
    MOST_FAILURES = 3 /* in one turn */
};

typedef struct {
    Inquest inquest;
    Manifest manifests[2]; /* the watch's, and the one before or after it */
    int64_t manifest_ns;
    Watch watch;
    Notifier notifier;
    bool as_json;
    bool has_fired;
} Sentry;

static void sentry_free(Sentry *sentry)
{
    inquest_free(&sentry->inquest);
    for (size_t i = 0; i < COUNT(sentry->manifests); i++)
        manifest_free(&sentry->manifests[i]);
    json_decref(sentry->watch.memory);
    notifier_free(&sentry->notifier);
}

static bool delivers(const Sentry *sentry)
{
    return sentry->notifier.webhook || sentry->notifier.command.count;
}

/* A launcher that finds the state folder unusable can leave no sign there. */
static bool could_be_written(const Trail *trail, Error *error)
{
    const Reader *reader = &trail->reader;
    const char *path = reader->segments.count
                           ? reader->segments.items[reader->segments.count - 1].path
                           : trail->state_folder;
    struct statvfs disk;
    if (access(path, W_OK) < 0)
        return errno == ENOENT || fail(error, REASON_AUDIT_UNAVAILABLE, "cannot write %s: %m; %s",
                                       path, state_remedy(errno));
    return statvfs(path, &disk) < 0 || !disk.f_blocks ||
           (geteuid() ? disk.f_bavail : disk.f_bfree) ||
           fail(error, REASON_AUDIT_UNAVAILABLE, "the disk of %s is full; %s", path,
                state_remedy(ENOSPC));
}

static void look_for_failures(Sentry *sentry)
{
    SCOPED(arena_free) Arena arena = {0};
    const Trail *trail = &sentry->inquest.trail;
    json_t *memory = sentry->watch.memory;
    const char *message = "";
    uint64_t ms = write_failure_read(&arena, path_join(&arena, trail->folder, ".."), &message);
    if (ms && ms != json_count_at(memory, "distress_ms")) {
        json_object_set_new(memory, "distress_ms", json_integer((json_int_t)ms));
        alerts_add_failure(&sentry->watch, ms,
                           *message ? message
                                    : "the journal could not be written; see to its disk");
    }
}

/* Trouble with the user's own journal is an alert. With a copy it is an error. */
static bool look(Sentry *sentry)
{
    Inquest *inquest = &sentry->inquest;
    Trail *trail = &inquest->trail;
    bool is_early = inquest_is_early(inquest) && !json_count_at(sentry->watch.memory, "seq");
    bool is_read = is_early || (inquest_refresh(inquest) &&
                                alerts_read_journal(&sentry->watch, trail, &inquest->error));
    alerts_check_end(&sentry->watch, &trail->reader);
    look_for_failures(sentry);
    if (!trail->is_copy && !(is_read && could_be_written(trail, &inquest->error)))
        alerts_add_failure(&sentry->watch, realtime_ms(), inquest->error.message);
    return is_read || !trail->is_copy;
}

static void print_alert(const Sentry *sentry, json_t *alert)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *priority = json_text_at(alert, "priority");
    const char *id = json_text_at(alert, "reach_id");
    if (sentry->as_json)
        print_json(json_incref(alert));
    else
        print_line(stdout, "%s %s%s%s: %s%s%s", json_text_at(alert, "time"), priority,
                   *priority ? " " : "", json_text_at(alert, "alert"),
                   name_at(&arena, alert, "message"), *id ? "; Reach ID " : "", id);
    fflush(stdout);
}

/* An alert leaves the outbox only once it is delivered. A full disk holds none up, and nor does an
 * alert that its destination refuses: after that, others are tried at random. */
static bool empty_outbox(Sentry *sentry, Error *error)
{
    json_t *outbox = alerts_outbox(&sentry->watch);
    Error unsaved;
    bool is_saved = notifier_save(&sentry->notifier, sentry->watch.memory, &unsaved);
    for (size_t failures = 0;
         json_array_size(outbox) > (failures > 0) && failures < MOST_FAILURES;) {
        size_t at = failures ? 1 + arc4random_uniform((uint32_t)json_array_size(outbox) - 1) : 0;
        json_t *alert = json_array_get(outbox, at);
        if (delivers(sentry) && !notifier_deliver(&sentry->notifier, alert, error)) {
            failures = error->retry_after_ms ? MOST_FAILURES : failures + 1;
            continue;
        }
        print_alert(sentry, alert);
        sentry->has_fired = true;
        json_array_remove(outbox, at);
        is_saved = notifier_save(&sentry->notifier, sentry->watch.memory, &unsaved);
    }
    if (json_array_size(outbox))
        error_add(error, "The alert %s waits, with %zu after it",
                  json_text_at(json_array_get(outbox, 0), "alert"), json_array_size(outbox) - 1);
    else if (!is_saved)
        *error = unsaved;
    return is_saved && !json_array_size(outbox);
}

static bool prepare_notifier(Sentry *sentry, Error *error)
{
    Notifier *notifier = &sentry->notifier;
    const Trail *trail = &sentry->inquest.trail;
    if (notifier->webhook && notifier->command.count)
        return fail(error, REASON_USAGE,
                    "there is both a webhook and a command; run one `reach audit alerts` for each");
    if (!delivers(sentry))
        return true;
    const char *state_folder;
    if ((notifier->webhook && !http_check_url("webhook", notifier->webhook, error)) ||
        !state_folder_locate(notifier->arena, NULL, &state_folder, error))
        return false;
    if (notifier_open(notifier, state_folder, trail->folder, sentry->watch.manifest->file,
                      sentry->watch.memory, error))
        return true;
    if (error->reason != REASON_USAGE) /* that is when an alert is needed most */
        print_line(stderr, "reach: %s. Until then an alert may come twice", error->message);
    return error->reason != REASON_USAGE;
}

/* One that does not load is complained of once, and the old rules stay. */
static void reload(Sentry *sentry, const Arguments *arguments)
{
    struct stat status;
    if (stat(sentry->watch.manifest->file, &status) < 0 ||
        modified_ns(&status) == sentry->manifest_ns)
        return;
    sentry->manifest_ns = modified_ns(&status);
    if (manifest_is_current(sentry->watch.manifest))
        return;
    Manifest *next = &sentry->manifests[sentry->watch.manifest == sentry->manifests];
    manifest_free(next);
    *next = (Manifest){0};
    bool is_loaded = load_or_complain(arguments, next);
    sentry->watch.manifest = is_loaded ? next : sentry->watch.manifest;
    print_line(stderr, "reach: %s has changed; the %s rules apply", sentry->watch.manifest->path,
               is_loaded ? "new" : "old");
}

static int watch(Arena *arena, const Arguments *arguments)
{
    SCOPED(sentry_free)
    Sentry sentry = {.notifier = {arena, arguments->operands, option_value(arguments, "webhook")},
                     .as_json = option_value(arguments, "json")};
    Inquest *inquest = &sentry.inquest;
    Error *error = &inquest->error;
    if (!load_or_complain(arguments, sentry.manifests))
        return STATUS_TROUBLE;
    if (!inquest_begin(inquest, arena, arguments))
        return trouble(error);
    sentry.watch = (Watch){sentry.manifests, host_name(arena, arguments),
                           json_pack("{sI}", "since_ms", (json_int_t)inquest->filter.since_ms)};
    if ((inquest->trail.is_copy && !inquest_refresh(inquest)) || !prepare_notifier(&sentry, error))
        return trouble(error);
    if (!sentry.watch.manifest->alerts.count)
        print_line(stderr,
                   "reach: %s has no `audit.alerts`, so only the journal's own failures show",
                   sentry.watch.manifest->path);
    bool is_early = inquest_is_early(inquest) && !inquest_refresh(inquest);
    const Error absence = *error;
    if (is_early && option_value(arguments, "follow"))
        print_line(stderr, "reach: no call has been recorded in %s yet", inquest->trail.folder);
    bool has_failed;
    do {
        reload(&sentry, arguments);
        has_failed = !look(&sentry);
        has_failed = !empty_outbox(&sentry, error) || has_failed;
    } while (option_value(arguments, "follow") && inquest_pause(inquest, has_failed));
    if (has_failed)
        return trouble(error);
    if (sentry.has_fired)
        return STATUS_FINDINGS;
    return is_early && inquest_is_early(inquest) ? trouble(&absence) : STATUS_FINE;
}

const Command COMMAND_AUDIT_ALERTS = {
    "audit alerts",
    {"reach audit alerts [-- COMMAND [ARG...]]",
     "Applies the manifest's audit.alerts to the journal; the exit status is 1 if any fired.\nA "
     "webhook, or COMMAND on its standard input, gets each as JSON, and none that it has had.",
     "reach audit alerts --follow --since 1h -- ./page-someone",
     (const Option[]){OPTION_MANIFEST,
                      OPTION_FOLLOW,
                      {"webhook", "URL", "post each alert there", "REACH_WEBHOOK"},
                      {"host", "NAME", "for the alerts' `host`; else this machine's name"},
                      OPTION_SINCE,
                      OPTION_JOURNAL,
                      {"json", NULL, "print JSON Lines"},
                      {0}}},
    .run = watch,
    .optional_operands = ANY_OPERANDS,
};
