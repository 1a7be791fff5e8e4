/* What a caller asks for. */
#pragma once

#include <stdbool.h>

#include "base/file.h"
#include "base/link.h"
#include "base/text.h"
#include "base/units.h"
#include "policy/manifest/manifest.h"
#include "policy/plan/plan.h"

#define MAX_ARGUMENT_BYTES MIB
#define MAX_ARGUMENT_DEPTH 64

/* The names that the caller claims. Each may be NULL. */
typedef struct {
    const char *session;
    const char *agent;
    const char *user;
    const char *role;
    const char *environment;
    const char *request_id;
    const char *chain_id;
} Identity;

enum {
    BINDING_NAME_COUNT = 5, /* the first: a token or an approval is bound to these */
    IDENTITY_NAME_COUNT = 7,
};

typedef struct {
    const char *key;
    const char *option;
    size_t offset;
} IdentityName;

extern const IdentityName IDENTITY_NAMES[IDENTITY_NAME_COUNT];

const char **identity_name(Identity *identity, size_t index);
/* Adds those from `first` up to `end` that are claimed. */
void identity_add_to(json_t *object, const Identity *identity, size_t first, size_t end);

struct Attempt;
struct Plan;
struct Result;
struct Store;

/* For `reach learn`: gets each access and each refusal, on the landlock enforcer. */
typedef struct {
    void (*observe)(void *context, const struct Plan *plan, const struct Attempt *attempt,
                    bool is_allowed);
    void *context;
    bool opens_network; /* to every endpoint, which no manifest can declare */
} Observer;

/* A caller of the sidecar, as its socket's credentials tell. It is not trusted. */
typedef struct {
    uid_t uid;
    pid_t pid;
    const char *socket;
    const char *environment;     /* the sidecar's, or NULL */
    const Account *tool_account; /* for a tool that names no user, and is not admin */
} Visitor;

/* Gets news before the call returns. Either function may be NULL. */
typedef struct {
    void (*announce_wait)(void *context, const char *approval_id);
    void (*deliver)(void *context, struct Result *result);
    void *context;
} Recipient;

typedef struct {
    const char *tool;
    const char *manifest;     /* NULL: the usual places */
    const char *state_folder; /* NULL: the usual place */
    const char *cgroup;       /* NULL: the caller's own */
    Bytes arguments;          /* JSON text; `data` is NULL where there are none */
    Strings command;          /* empty: the manifest's */
    Identity identity;
    const char *token;    /* or NULL */
    const char *approval; /* the one meant, or NULL */
    uint64_t wait_ms;     /* for a person's answer */
    Recipient recipient;
    Enforcer enforcer;
    unsigned allow_missing; /* a bit for each Promise */
    bool captures_output;
    bool is_for_mcp; /* the reply has to fit in one message */
    bool is_plain;   /* even if captured, the caller gets the bytes themselves and no JSON */
    bool only_checks;
    const Manifest *loaded;   /* stands for `manifest`; or NULL */
    bool is_trial;            /* by the manifest's author: only its arguments pass gates */
    const Observer *observer; /* or NULL */

    /* Each is NULL but under a server. */
    Link *link;
    const Visitor *peer;
    const char *default_session; /* where neither the caller nor its token names one */
    const char *traceparent;
    struct Store *opened_store;
} Request;

PlanRequest request_for_plan(const Request *request);
/* The real user who asks. */
uid_t request_uid(const Request *request);
/* Names, IDs and reasons are stored, and so have a limit and are UTF-8. */
bool check_stored_text(const char *what, const char *text, Error *error);
