/* What the `reach audit` commands share: finding the journal, filters, progress and following. */
#pragma once

#include "audit/query/call_log.h"
#include "cli/commands.h"

/* clang-format off */
#define OPTION_JOURNAL {"journal", "DIR", "read the journal in this folder, and not the state folder's"}
#define OPTION_SINCE {"since", "TIME", "from then on: 2h for two hours ago, 2026-12-01, or 2026-12-01T09:30 in UTC"}
#define OPTION_FOLLOW {"follow", NULL, "go on as calls come, until it is ended"}
#define OPTIONS_FILTER \
    OPTION_JOURNAL, \
    OPTION_SINCE, \
    {"until", "TIME", "before then"}, \
    {"tool", "NAME", "only this tool's calls", .repeats = true}, \
    {"status", "STATUS", "allowed, failed, pending_approval, denied, violation, error, running or unfinished", .repeats = true}, \
    {"reason", "REASON", "such as undeclared_access or timeout", .repeats = true}, \
    {"session", "ID", "only this session's", .repeats = true}, \
    {"agent", "NAME", "only this agent's", .repeats = true}, \
    {"user", "NAME", "only those for this person", .repeats = true}, \
    {"role", "NAME", "only those in this role", .repeats = true}, \
    {"environment", "NAME", "only those in this environment", .repeats = true}, \
    {"request-id", "ID", "only this request's", .repeats = true}, \
    {"chain-id", "ID", "only this chain's", .repeats = true}, \
    {"target", "PATTERN", "with an event or a request on this path, address, syscall, table or key, such as '**/hr/**'", .repeats = true}, \
    {"value", "TEXT", "that name this in an argument, the command or a request, such as an order number or a table", .repeats = true}, \
    {"args", "JSON", "whose arguments include these, such as '{\"table\": \"orders\"}'"}, \
    {"last", "COUNT", "only the newest so many"}
/* clang-format on */

typedef struct {
    CallLog log;
    Filter filter;
    Error error;
    uint64_t unreadable; /* as last reported */
    uint64_t losses;     /* the same */
    bool has_warned_of_index;
    Error last_error;
} AuditQuery;

/* Finds the journal and reads the filters among the options. Free it even after a failure. */
bool query_begin(AuditQuery *query, Arena *arena, const Arguments *arguments);
/* Whether no call has made the user's own journal yet, which a follower waits for. */
bool query_has_no_journal(const AuditQuery *query);
/* call_log_refresh(), with its warnings printed. */
bool query_refresh(AuditQuery *query);
/* Both that and call_log_select(). Where no call passes, it says so on standard error. */
bool query_select(AuditQuery *query, CallVisitor *visit, void *context);
void query_free(AuditQuery *query);

/* A follower's pause. After a failure it prints the error, unless that is the same as before, and
 * pauses longer. False once nobody reads the output. */
bool query_pause(AuditQuery *query, bool has_failed);

/* Leaves `ms` alone where the option is not given. */
bool option_time(const Arguments *arguments, const char *name, uint64_t *ms, Error *error);
/* --host, else this machine's name. */
const char *host_name(Arena *arena, const Arguments *arguments);
/* The string under `key` for print_line(), which then shows a stray byte as such. */
const char *name_at(Arena *arena, const json_t *object, const char *key);
