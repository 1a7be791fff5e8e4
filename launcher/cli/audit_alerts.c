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

enum {
    MOST_FAILURES = 3 /* in one turn */
};

typedef struct {
    AuditQuery query;
    Manifest manifests[2]; /* the alerter's, and the one before or after it */
    int64_t manifest_ns;
    Alerter alerter;
    Notifier notifier;
    bool as_json;
    bool has_fired;
} AlertLoop;

static void alert_loop_free(AlertLoop *loop)
{
    query_free(&loop->query);
    for (size_t i = 0; i < COUNT(loop->manifests); i++)
        manifest_free(&loop->manifests[i]);
    json_decref(loop->alerter.memory);
    notifier_free(&loop->notifier);
}

static bool delivers(const AlertLoop *loop)
{
    return loop->notifier.webhook || loop->notifier.command.count;
}

/* A launcher that finds the state folder unusable can leave no sign there. */
static bool could_be_written(const CallLog *log, Error *error)
{
    const Reader *reader = &log->reader;
    const char *path = reader->segments.count
                           ? reader->segments.items[reader->segments.count - 1].path
                           : log->state_folder;
    struct statvfs disk;
    if (access(path, W_OK) < 0)
        return errno == ENOENT || fail(error, REASON_AUDIT_UNAVAILABLE, "cannot write %s: %m; %s",
                                       path, state_remedy(errno));
    return statvfs(path, &disk) < 0 || !disk.f_blocks ||
           (geteuid() ? disk.f_bavail : disk.f_bfree) ||
           fail(error, REASON_AUDIT_UNAVAILABLE, "the disk of %s is full; %s", path,
                state_remedy(ENOSPC));
}

#define LAST_FAILURE_KEY "distress_ms" /* as it is stored */

static void look_for_failures(AlertLoop *loop)
{
    SCOPED(arena_free) Arena arena = {0};
    const CallLog *log = &loop->query.log;
    json_t *memory = loop->alerter.memory;
    const char *message = "";
    uint64_t ms = write_failure_read(&arena, path_join(&arena, log->folder, ".."), &message);
    if (ms && ms != json_count_at(memory, LAST_FAILURE_KEY)) {
        json_object_set_new(memory, LAST_FAILURE_KEY, json_integer((json_int_t)ms));
        alerts_add_failure(&loop->alerter, ms,
                           *message ? message
                                    : "the journal could not be written; see to its disk");
    }
}

/* Trouble with the user's own journal is an alert. With a copy it is an error. */
static bool run_pass(AlertLoop *loop)
{
    AuditQuery *query = &loop->query;
    CallLog *log = &query->log;
    bool has_no_journal =
        query_has_no_journal(query) && !json_count_at(loop->alerter.memory, "seq");
    bool is_read = has_no_journal || (query_refresh(query) &&
                                      alerts_read_journal(&loop->alerter, log, &query->error));
    alerts_check_end(&loop->alerter, &log->reader);
    look_for_failures(loop);
    if (!log->is_copy && !(is_read && could_be_written(log, &query->error)))
        alerts_add_failure(&loop->alerter, realtime_ms(), query->error.message);
    return is_read || !log->is_copy;
}

static void print_alert(const AlertLoop *loop, json_t *alert)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *priority = json_text_at(alert, "priority");
    const char *id = json_text_at(alert, "reach_id");
    if (loop->as_json)
        print_json(json_incref(alert));
    else
        print_line(stdout, "%s %s%s%s: %s%s%s", json_text_at(alert, "time"), priority,
                   *priority ? " " : "", json_text_at(alert, "alert"),
                   name_at(&arena, alert, "message"), *id ? "; Reach ID " : "", id);
    fflush(stdout);
}

/* An alert leaves the outbox only once it is delivered. A full disk holds none up, and nor does an
 * alert that its destination refuses: after that, others are tried at random. */
static bool empty_outbox(AlertLoop *loop, Error *error)
{
    json_t *outbox = alerts_outbox(&loop->alerter);
    Error unsaved;
    bool is_saved = notifier_save(&loop->notifier, loop->alerter.memory, &unsaved);
    for (size_t failures = 0;
         json_array_size(outbox) > (failures > 0) && failures < MOST_FAILURES;) {
        size_t at = failures ? 1 + arc4random_uniform((uint32_t)json_array_size(outbox) - 1) : 0;
        json_t *alert = json_array_get(outbox, at);
        if (delivers(loop) && !notifier_deliver(&loop->notifier, alert, error)) {
            failures = error->retry_after_ms ? MOST_FAILURES : failures + 1;
            continue;
        }
        print_alert(loop, alert);
        loop->has_fired = true;
        json_array_remove(outbox, at);
        is_saved = notifier_save(&loop->notifier, loop->alerter.memory, &unsaved);
    }
    if (json_array_size(outbox))
        error_add(error, "The alert %s waits, with %zu after it",
                  json_text_at(json_array_get(outbox, 0), "alert"), json_array_size(outbox) - 1);
    else if (!is_saved)
        *error = unsaved;
    return is_saved && !json_array_size(outbox);
}

static bool prepare_notifier(AlertLoop *loop, Error *error)
{
    Notifier *notifier = &loop->notifier;
    const CallLog *log = &loop->query.log;
    if (notifier->webhook && notifier->command.count)
        return fail(error, REASON_USAGE,
                    "there is both a webhook and a command; run one `reach audit alerts` for each");
    if (!delivers(loop))
        return true;
    const char *state_folder;
    if ((notifier->webhook && !http_check_url("webhook", notifier->webhook, error)) ||
        !state_folder_locate(notifier->arena, NULL, &state_folder, error))
        return false;
    if (notifier_open(notifier, state_folder, log->folder, loop->alerter.manifest->file,
                      loop->alerter.memory, error))
        return true;
    if (error->reason != REASON_USAGE) /* that is when an alert is needed most */
        print_line(stderr, "reach: %s. Until then an alert may come twice", error->message);
    return error->reason != REASON_USAGE;
}

/* One that does not load is complained of once, and the old rules stay. */
static void reload(AlertLoop *loop, const Arguments *arguments)
{
    struct stat status;
    if (stat(loop->alerter.manifest->file, &status) < 0 ||
        modified_ns(&status) == loop->manifest_ns)
        return;
    loop->manifest_ns = modified_ns(&status);
    if (manifest_is_current(loop->alerter.manifest))
        return;
    Manifest *next = &loop->manifests[loop->alerter.manifest == loop->manifests];
    manifest_free(next);
    *next = (Manifest){0};
    bool is_loaded = load_or_complain(arguments, next);
    loop->alerter.manifest = is_loaded ? next : loop->alerter.manifest;
    print_line(stderr, "reach: %s has changed; the %s rules apply", loop->alerter.manifest->path,
               is_loaded ? "new" : "old");
}

static int run_alerts(Arena *arena, const Arguments *arguments)
{
    SCOPED(alert_loop_free)
    AlertLoop loop = {.notifier = {arena, arguments->operands, option_value(arguments, "webhook")},
                      .as_json = option_value(arguments, "json")};
    AuditQuery *query = &loop.query;
    Error *error = &query->error;
    if (!load_or_complain(arguments, loop.manifests))
        return STATUS_TROUBLE;
    if (!query_begin(query, arena, arguments))
        return trouble(error);
    loop.alerter = (Alerter){loop.manifests, host_name(arena, arguments),
                             json_pack("{sI}", "since_ms", (json_int_t)query->filter.since_ms)};
    if ((query->log.is_copy && !query_refresh(query)) || !prepare_notifier(&loop, error))
        return trouble(error);
    if (!loop.alerter.manifest->alerts.count)
        print_line(stderr,
                   "reach: %s has no `audit.alerts`, so only the journal's own failures show",
                   loop.alerter.manifest->path);
    bool has_no_journal = query_has_no_journal(query) && !query_refresh(query);
    const Error absence = *error;
    if (has_no_journal && option_value(arguments, "follow"))
        print_line(stderr, "reach: no call has been recorded in %s yet", query->log.folder);
    bool has_failed;
    do {
        reload(&loop, arguments);
        has_failed = !run_pass(&loop);
        has_failed = !empty_outbox(&loop, error) || has_failed;
    } while (option_value(arguments, "follow") && query_pause(query, has_failed));
    if (has_failed)
        return trouble(error);
    if (loop.has_fired)
        return STATUS_FINDINGS;
    return has_no_journal && query_has_no_journal(query) ? trouble(&absence) : STATUS_FINE;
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
    .run = run_alerts,
    .optional_operands = ANY_OPERANDS,
};
