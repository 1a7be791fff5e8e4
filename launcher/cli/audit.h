/* What the `reach audit` commands share: finding the journal, filters, progress and following. */
#pragma once

#include "audit/query/trail.h"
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
    {"target", "PATTERN", "with a kernel event on this path, address or syscall, such as '**/hr/**'", .repeats = true}, \
    {"value", "TEXT", "that name this in any argument or the command, such as an order number", .repeats = true}, \
    {"args", "JSON", "whose arguments include these, such as '{\"table\": \"orders\"}'"}, \
    {"last", "COUNT", "only the newest so many"}
/* clang-format on */

typedef struct {
    Trail trail;
    Filter filter;
    Error error;
    uint64_t unreadable; /* as last reported */
    uint64_t losses;     /* the same */
    bool told_of_index;
    Error last_complaint;
} Inquest;

/* Finds the journal and reads the filters among the options. Free it even after a failure. */
bool inquest_begin(Inquest *inquest, Arena *arena, const Arguments *arguments);
/* Whether no call has made the user's own journal yet, which a follower waits for. */
bool inquest_is_early(const Inquest *inquest);
/* trail_refresh(), with its warnings printed. */
bool inquest_refresh(Inquest *inquest);
/* Both that and trail_select(). Where no call passes, it says so on standard error. */
bool inquest_select(Inquest *inquest, CallVisitor *visit, void *context);
void inquest_free(Inquest *inquest);

/* A follower's pause. After a failure it prints the error, unless that is the same as before, and
 * pauses longer. False once nobody reads the output. */
bool inquest_pause(Inquest *inquest, bool has_failed);

/* audit_filter.c */
bool options_read_filter(Filter *filter, Arena *arena, const Arguments *arguments, Error *error);
/* Leaves `ms` alone where the option is not given. */
bool option_time(const Arguments *arguments, const char *name, uint64_t *ms, Error *error);
/* Each item of each value, where commas may part them. */
Strings option_items(Arena *arena, const Arguments *arguments, const char *name);

/* audit_output.c */
/* --output, which only its owner may read, or else standard output. NULL on failure. */
FILE *output_open(const Arguments *arguments, const Trail *trail, Error *error);
bool output_close(const Arguments *arguments, FILE *stream, Error *error);
/* --format, else by the end of --output's name, else the first. */
bool output_format(Arena *arena, const Arguments *arguments, const Word *formats, int *format,
                   Error *error);

/* --host, else this machine's name. */
const char *host_name(Arena *arena, const Arguments *arguments);
/* The string under `key` for print_line(), which then shows a stray byte as such. */
const char *name_at(Arena *arena, const json_t *object, const char *key);
