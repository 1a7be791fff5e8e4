/* How one call went. */
#pragma once

#include "audit/journal/events.h"
#include "audit/journal/requests.h"
#include "base/clock.h"
#include "output/reply.h"
#include "policy/plan/ending.h"
#include "policy/plan/protections.h"

typedef struct Result {
    Arena arena;
    ReachId id;
    uint64_t started_us;
    uint64_t latency_us;
    const char *tool;        /* NULL where none was named */
    Error outcome;           /* REASON_OK, or what refused or failed the call */
    const char *rule;        /* the manifest's line that decided, or NULL */
    Strings problems;        /* all of an invalid manifest's */
    Strings available_tools; /* for tool_not_registered, and where `lists_tools` */
    const char *approval_id; /* that it waits for, or ran on */
    const char *fallback_action;
    const char *next_step; /* for a model, in place of the reason's own; or NULL */
    bool lists_tools;
    bool is_builtin;         /* which has refused it, in words for a model */
    json_t *server;          /* whose process has served it; or NULL */
    const char *original_id; /* of the call that it repeats */

    bool has_executed;
    bool has_ending;
    Ending ending;
    uint64_t attempts;
    Reply reply;
    Events events;
    SentRequests requests;
    const char *enforcer; /* NULL where no sandbox was made */
    Protections protections;
} Result;

/* Gives the call its Reach ID. */
bool result_begin(Result *result, Error *error);
void result_free(Result *result);

/* The tool's own, or 128 + its signal. */
int result_tool_status(const Result *result);
int result_exit_status(const Result *result);

json_t *protections_json(const Protections *protections);
/* All that the journal keeps too: everything but the output. */
json_t *result_summary(const Result *result);
/* Adds the whole, as one line. */
void result_add_json(Buffer *line, const Result *result);
/* JSON cannot hold bytes that are not UTF-8. Where a stream has some, adds a flag and its base64.
 */
void result_add_exact_bytes(const Result *result, json_t *object);
/* Whether the output, or a server's structured content, is one JSON value other than null. */
bool result_has_json(const Result *result);
/* Adds `object`, which is not empty, with that value or null under `result`. */
void result_add_with_json(Buffer *line, const Result *result, const json_t *object);
/* A list that the caller frees; or NULL. */
json_t *result_attachments(const Result *result);
