/* What a caller asks for. No step of a call changes it. */
#pragma once

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "policy/gates/caller.h"
#include "policy/plan/input.h"

#define MAX_ARGUMENT_BYTES MIB
#define MAX_ARGUMENT_DEPTH 64

enum {
    BOUND_NAME_COUNT = 5, /* the first: a token or an approval is bound to these */
    NAME_COUNT = 7,
};

/* The names that the caller claims. Each may be NULL. */
typedef union {
    struct {
        const char *session, *agent, *user, *role, *environment, *request_id, *chain_id;
    };
    const char *all[NAME_COUNT];
} CallerNames;

/* Their keys in JSON and YAML. */
extern const char *const NAME_KEYS[NAME_COUNT];

/* Adds those from `first` up to `end` that are claimed. */
void names_add_to(json_t *object, const CallerNames *names, size_t first, size_t end);

typedef struct {
    const char *tool;
    Bytes arguments; /* JSON text; `data` is NULL where there are none */
    Strings command; /* empty: the manifest's */
    CallerNames names;
    const char *default_session; /* where neither the caller nor its token names one; or NULL */
    const char *token;           /* or NULL */
    const char *approval;        /* the one meant, or NULL */
    const char *traceparent;     /* or NULL */
    uint64_t wait_ms;            /* for a person's answer */
    bool only_checks;
    bool is_trial; /* by the manifest's author: only its arguments pass gates */
} Request;

/* What the request says of its plan. */
PlanRequest request_for_plan(const Request *request);
/* Names, IDs and reasons are stored, and so have a limit and are UTF-8. */
bool check_stored_text(const char *what, const char *text, Error *error);
