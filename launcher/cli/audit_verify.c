/* reach audit verify and prune */
#include <inttypes.h>

#include "audit/journal/prune.h"
#include "audit/query/refresh.h"
#include "cli/audit.h"
#include "cli/state_command.h"

static json_t *verification_json(const Verification *verification)
{
    json_t *findings = json_array();
    for_each(finding, verification->findings)
        json_array_append_new(findings, json_pack("{so sI so sb}", "file", json_name(finding->file),
                                                  "line", (json_int_t)finding->line, "message",
                                                  json_name(finding->message), "torn",
                                                  finding->is_from_crash));
    json_t *object = json_pack("{sb sI ss so}", "ok", verification->is_intact, "records",
                               (json_int_t)verification->records, "head",
                               verification->head.hash.hex, "findings", findings);
    if (verification->pruned)
        json_object_set_new(object, "pruned", json_integer((json_int_t)verification->pruned));
    if (verification->findings_left_out)
        json_object_set_new(object, "findings_left_out",
                            json_integer((json_int_t)verification->findings_left_out));
    return object;
}

static void print_verification(Arena *arena, const char *folder, const Verification *verification)
{
    for_each(finding, verification->findings)
        print_line(stdout, "%s%s: %s", finding->file,
                   finding->line ? arena_format(arena, ":%zu", finding->line) : "",
                   finding->message);
    if (verification->findings_left_out)
        printf("and %" PRIu64 " more\n", verification->findings_left_out);
    print_line(stdout, "%s is %s: %" PRIu64 " records%s, head %s", folder,
               verification->is_intact ? "intact" : "NOT intact", verification->records,
               verification->pruned ? arena_format(arena, " after %" PRIu64 " that were pruned",
                                                   verification->pruned)
                                    : "",
               verification->head.hash.hex);
}

static bool read_head(Arena *arena, const char *text, Digest *head, Error *error)
{
    text += strspn(text, " \t");
    size_t length = strcspn(text, " \t\r\n");
    return (!text[length + strspn(text + length, " \t\r\n")] &&
            digest_parse(arena_slice(arena, text, length), head)) ||
           fail(error, REASON_USAGE,
                "--head: `%.80s` is not the 64 hex digits that an earlier verify printed", text);
}

static int verify(Arena *arena, const Arguments *arguments)
{
    SCOPED(query_free) AuditQuery query = {0};
    CallLog *log = &query.log;
    const char *earlier = option_value(arguments, "head");
    Verification verification;
    Digest head;
    if (!query_begin(&query, arena, arguments) ||
        (earlier && !read_head(arena, earlier, &head, &query.error)) ||
        (!reader_open(&log->reader, log->folder, &query.error) && !log->reader.loss.last.seq) ||
        !journal_verify(arena, &log->reader, earlier ? &head : NULL, &verification, &query.error))
        return trouble(&query.error);
    if (option_value(arguments, "json"))
        print_json(verification_json(&verification));
    else
        print_verification(arena, log->folder, &verification);
    return verification.is_intact ? STATUS_FINE : STATUS_FINDINGS;
}

static void print_pruned(const Pruning *pruning, const Pruned *pruned)
{
    const Strings *names = &pruned->segments;
    if (names->count)
        printf("%s %zu of the segments, %s to %s: %" PRIu64 " bytes, up to record %" PRIu64 "\n",
               pruning->is_dry_run ? "would drop" : "dropped", names->count, names->items[0],
               names->items[names->count - 1], pruned->bytes, pruned->last.seq);
    else if (!pruned->behind.path)
        printf("no segment ends before %s\n", timestamp_of(pruning->before_ms).text);
}

/* 6m is easily taken for months. */
static bool read_age(const Arguments *arguments, uint64_t *before_ms, Error *error)
{
    const uint64_t day_ms = UINT64_C(24) * 60 * 60 * 1000;
    if (!option_time(arguments, "older-than", before_ms, error))
        return false;
    if (!*before_ms)
        return fail(error, REASON_USAGE, "say what may go, as in --older-than 90d");
    return *before_ms + day_ms <= realtime_ms() || option_value(arguments, "force") ||
           fail(error, REASON_USAGE,
                "all before %s would go, and so records under a day old; give an age in days, "
                "since m is for minutes, or add --force",
                timestamp_of(*before_ms).text);
}

static int prune(Arena *arena, const Arguments *arguments)
{
    SCOPED(query_free) AuditQuery query = {0};
    Error *error = &query.error;
    if (!query_begin(&query, arena, arguments) || !options_check_names(arguments, error))
        return trouble(error);
    Pruning pruning = {query.log.state_folder,
                       0,
                       option_value(arguments, "dry-run"),
                       option_value(arguments, "force"),
                       query.log.reader.progress,
                       arguments->caller};
    SCOPED_JSON json_t *decision = options_decision(arena, arguments);
    Pruned pruned;
    if (!read_age(arguments, &pruning.before_ms, error) ||
        !journal_prune(arena, &pruning, decision, &pruned, error))
        return trouble(error);
    if (!pruned.is_intact && !pruning.is_forced) {
        print_line(stderr,
                   "reach: the journal is not intact, and pruning could destroy the evidence; "
                   "see `reach audit verify`, keep a copy, and then give --force");
        return STATUS_FINDINGS;
    }
    if (pruned.segments.count && !pruning.is_dry_run)
        call_log_drop_index(&query.log);
    if (option_value(arguments, "json"))
        print_json(json_pack("{so sI sI sb}", "segments", json_names(pruned.segments), "bytes",
                             (json_int_t)pruned.bytes, "last_seq", (json_int_t)pruned.last.seq,
                             "dry_run", pruning.is_dry_run));
    else
        print_pruned(&pruning, &pruned);
    if (!pruned.behind.path)
        return STATUS_FINE;
    print_line(stderr,
               "reach: %s has had this journal only up to record %" PRIu64
               ", %s. If that destination is out of use, remove %s",
               pruned.behind.to, pruned.behind.seq,
               pruning.is_forced
                   ? "and misses what goes after that"
                   : "so later ones stay; let it catch up and prune again, or give --force",
               pruned.behind.path);
    return pruning.is_forced ? STATUS_FINE : STATUS_FINDINGS;
}

const Command COMMAND_AUDIT_VERIFY = {
    "audit verify",
    {"reach audit verify",
     "Checks the journal's chain of hashes, and prints its head.\nThe exit status is 1 where a "
     "record was changed, removed, moved or inserted, or the end is missing.",
     "reach audit verify --head \"$(cat /mnt/safe/reach.head)\"",
     (const Option[]){
         {"head", "HASH",
          "an earlier head, kept elsewhere; exposes a forger of the whole state folder"},
         OPTION_JOURNAL,
         OPTION_JSON,
         {0}}},
    .run = verify,
};

const Command COMMAND_AUDIT_PRUNE = {
    "audit prune",
    {"reach audit prune --older-than TIME",
     "Drops the journal's old segments; the rest still verifies.\nA segment goes once all its "
     "records are that old. Each run starts a new one.",
     "reach audit prune --older-than 90d",
     (const Option[]){{"older-than", "TIME", "an age such as 90d, or a date"},
                      {"dry-run", NULL, "only say what would go"},
                      {"force", NULL,
                       "go on although the journal does not verify, an export or alerts are "
                       "behind, or the age is under a day"},
                      {"by", "NAME", "who decides; the real user ID is recorded too", "USER"},
                      OPTION_JSON,
                      {0}}},
    .run = prune,
};
