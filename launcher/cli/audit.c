/* reach audit list, show and verify */
#include <inttypes.h>

#include "audit/calls.h"
#include "audit/journal.h"
#include "audit/verify.h"
#include "cli/commands.h"
#include "cli/show.h"
#include "output/events.h"

/* clang-format off */
#define OPTION_JOURNAL {"journal", "DIR", "read the *.jsonl in this folder, and not the state folder's"}
/* clang-format on */

/* Each option after the first two keeps the calls that have its value in the field of its name. */
static const Option LIST_OPTIONS[] = {
    OPTION_JOURNAL,
    {"json", NULL, "print JSON Lines"},
    {"tool", "NAME", "only this tool's calls"},
    {"status", "STATUS",
     "allowed, pending_approval, denied, violation, error, running or unfinished"},
    {"reason", "REASON", "such as undeclared_access or timeout"},
    {"session", "ID", "only this session's"},
    {"agent", "NAME", "only this agent's"},
    {"user", "NAME", "only those for this person"},
    {"role", "NAME", "only those in this role"},
    {"environment", "NAME", "only those in this environment"},
    {"request-id", "ID", "only this request's"},
    {"chain-id", "ID", "only this chain's"},
    {0},
};
static const Option *const FIRST_FILTER = &LIST_OPTIONS[2];

static const char *const SHOWN_FIELDS[] = {
    "reach_id",
    "time",
    "ended",
    "tool",
    "status",
    "reason",
    "message",
    "rule",
    "session",
    "agent",
    "user",
    "role",
    "environment",
    "request_id",
    "chain_id",
    "traceparent",
    "uid",
    "via",
    "manifest",
    "command",
    "arguments",
    "arguments_text",
    "cwd",
    "executed",
    "exit_code",
    "latency_ms",
    "usage",
    "enforcer",
    "protections",
    "gate",
    "stage",
    "risk",
    "token_chain",
    "approval_id",
    "decided_by",
    "decided_uid",
    "decided",
    "decision_reason",
    "fallback_action",
    "original_reach_id",
    "attempts",
    "sources",
    "rows",
    "bytes",
    "total_rows",
    "total_bytes",
    "fields_returned",
    "fields_removed",
    "output_sha256",
    "withheld_stdout",
    "withheld_stderr",
};

static bool locate(Arena *arena, const Arguments *arguments, CallQuery *query, Error *error)
{
    if ((query->folder = option_value(arguments, "journal"))) {
        const char *inner =
            journal_folder(arena, query->folder); /* a copy of the whole state folder */
        query->folder = access(inner, X_OK) == 0 ? inner : query->folder;
        return true;
    }
    if (!state_folder_locate(arena, NULL, &query->state_folder, error))
        return false;
    query->folder = journal_folder(arena, query->state_folder);
    return true;
}

static bool is_unused(const CallQuery *query)
{
    return query->state_folder && access(query->folder, F_OK) < 0 && errno == ENOENT;
}

static bool read_calls(Arena *arena, const Arguments *arguments, CallQuery query, json_t **calls,
                       Error *error)
{
    size_t unreadable = 0;
    if (!locate(arena, arguments, &query, error))
        return false;
    if (is_unused(&query))
        print_line(stderr, "reach: no call has been recorded in %s", query.folder);
    else if (!journal_calls(query, calls, &unreadable, error))
        return false;
    if (unreadable)
        print_line(stderr,
                   "reach: %zu lines of the journal are no record; `reach audit verify` says where",
                   unreadable);
    return true;
}

static bool passes_filters(const Arguments *arguments, const json_t *call)
{
    SCOPED(arena_free) Arena arena = {0};
    for_each(given, arguments->given) {
        char *field = arena_copy(&arena, given->option->name);
        char *dash = strchr(field, '-');
        if (dash)
            *dash = '_';
        if (given->option >= FIRST_FILTER && !equal(json_text_at(call, field), given->value))
            return false;
    }
    return true;
}

/* A mistyped value would read as "no such calls". */
static bool check_filter(Arena *arena, const Arguments *arguments, const char *name, Error *error)
{
    Spelling spelling = {.typed = option_value(arguments, name)};
    bool is_status = equal(name, "status");
    if (!spelling.typed || (!is_status && ends_with(spelling.typed, "_not_allowed")))
        return true;
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        spelling_offer(&spelling,
                       is_status ? reason_info(reason)->status : reason_info(reason)->name);
    spelling_offer(&spelling, is_status ? "running" : CACHED);
    spelling_offer(&spelling, is_status ? "unfinished" : REPLAYED);
    return (spelling.best && equal(spelling.best, spelling.typed)) ||
           fail(error, REASON_USAGE, "there is no %s `%.80s`%s", name, spelling.typed,
                spelling_advice(arena, &spelling, "; docs/commands.md lists them"));
}

static int list(Arena *arena, const Arguments *arguments)
{
    SCOPED_JSON json_t *calls = NULL;
    bool as_json = option_value(arguments, "json");
    Error error;
    if (!check_filter(arena, arguments, "status", &error) ||
        !check_filter(arena, arguments, "reason", &error) ||
        !read_calls(arena, arguments, (CallQuery){.keeps_details = as_json}, &calls, &error))
        return trouble(&error);
    const char *id;
    json_t *call;
    if (!as_json && json_object_size(calls))
        printf("%-25s %-37s %-16s %-23s %-11s %s\n", "time", "reach_id", "status", "reason",
               "violations", "tool");
    json_object_foreach(calls, id, call) {
        if (!passes_filters(arguments, call))
            continue;
        if (as_json)
            print_json(json_incref(call));
        else
            print_line(stdout, "%-25s %-37s %-16s %-23s %-11zu %s", json_text_at(call, "time"), id,
                       json_text_at(call, "status"), json_text_at(call, "reason"),
                       json_array_size(json_object_get(call, "violations")),
                       json_text_at(call, "tool"));
    }
    return STATUS_FINE;
}

static void print_events(Arena *arena, const json_t *call, EventKind kind)
{
    size_t index;
    const json_t *event;
    json_array_foreach(json_object_get(call, EVENT_LISTS[kind]), index, event) {
        json_int_t count = json_integer_value(json_object_get(event, "count"));
        putchar('\n');
        print_line(stdout, "%-18s%s %s%s", EVENT_NAMES[kind], json_text_at(event, "operation"),
                   json_text_at(event, "target"),
                   count > 1 ? arena_format(arena, " (%lld times)", count) : "");
        print_line(
            stdout, "  %-16s%s, pid %s, in %s; layer %s, rule %s", "by", json_text_at(event, "exe"),
            value_listed(arena, json_object_get(event, "pid"), ""), json_text_at(event, "syscall"),
            json_text_at(event, "layer"), json_text_at(event, "rule"));
        if (*json_text_at(event, "hint"))
            print_line(stdout, "  %-16s%s", "hint", json_text_at(event, "hint"));
    }
}

static int show(Arena *arena, const Arguments *arguments)
{
    SCOPED_JSON json_t *calls = NULL;
    const char *id = arguments->operands.items[0];
    Error error;
    if (!read_calls(arena, arguments, (CallQuery){.id_prefix = id, .keeps_details = true}, &calls,
                    &error))
        return trouble(&error);
    if (json_object_size(calls) != 1) {
        print_line(stderr, "reach: %s Reach ID starts with `%.80s`; `reach audit list` shows them",
                   json_object_size(calls) ? "more than one" : "no recorded", id);
        return STATUS_TROUBLE;
    }
    json_t *call = json_object_iter_value(json_object_iter(calls));
    if (option_value(arguments, "json")) {
        print_json(json_incref(call));
        return STATUS_FINE;
    }
    for (size_t i = 0; i < COUNT(SHOWN_FIELDS); i++)
        show_field(call, SHOWN_FIELDS[i]);
    if (json_integer_value(json_object_get(call, "events_dropped")))
        show_field(call, "events_dropped");
    for (EventKind kind = 0; kind < EVENT_KINDS; kind++)
        print_events(arena, call, kind);
    return STATUS_FINE;
}

static json_t *verification_json(const Verification *verification)
{
    json_t *findings = json_array();
    for_each(finding, verification->findings)
        json_array_append_new(findings, json_pack("{so sI ss sb}", "file", json_name(finding->file),
                                                  "line", (json_int_t)finding->line, "message",
                                                  finding->message, "torn", finding->is_tear));
    return json_pack("{sb sI ss so}", "ok", verification->is_intact, "records",
                     (json_int_t)verification->records, "head", verification->head.hash.hex,
                     "findings", findings);
}

static int verify(Arena *arena, const Arguments *arguments)
{
    CallQuery query = {0};
    Verification verification;
    Error error;
    if (!locate(arena, arguments, &query, &error) ||
        !journal_verify(arena, query.folder, &verification, &error))
        return trouble(&error);
    if (option_value(arguments, "json")) {
        print_json(verification_json(&verification));
    } else {
        for_each(finding, verification.findings)
            print_line(stdout, "%s:%zu: %s", finding->file, finding->line, finding->message);
        print_line(stdout, "%s is %s: %" PRIu64 " records, head %s", query.folder,
                   verification.is_intact ? "intact" : "NOT intact", verification.records,
                   verification.head.hash.hex);
    }
    return verification.is_intact ? STATUS_FINE : STATUS_FINDINGS;
}

const Command COMMAND_AUDIT_LIST = {
    "audit list",
    {"reach audit list", "Lists the recorded calls, oldest first.",
     "reach audit list --status violation", LIST_OPTIONS},
    .run = list,
};

const Command COMMAND_AUDIT_SHOW = {
    "audit show",
    {"reach audit show REACH_ID",
     "Shows one call with all that it was refused.\nThe start of an ID is enough.",
     "reach audit show 019b5661-7c40", (const Option[]){OPTION_JOURNAL, OPTION_JSON, {0}}},
    1,
    show,
};

const Command COMMAND_AUDIT_VERIFY = {
    "audit verify",
    {"reach audit verify",
     "Checks the journal's chain of hashes.\nThe exit status is 1 where a record was changed, "
     "removed or inserted.",
     "reach audit verify", (const Option[]){OPTION_JOURNAL, OPTION_JSON, {0}}},
    .run = verify,
};
