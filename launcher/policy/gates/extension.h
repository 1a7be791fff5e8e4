/* One more tool or source for a session: who may grant it, and what a grant changes. */
#pragma once

#include "policy/gates/admission.h"

typedef enum {
    TIER_LOW,    /* is granted at once */
    TIER_MEDIUM, /* an MCP client's user may grant it */
    TIER_HIGH,   /* only an approver may */
} Tier;

extern const Word TIER_WORDS[];

typedef struct {
    const char *kind; /* "tool" or "source" */
    const char *name;
    const char *reason;
    const char *asker; /* or NULL */
    Caller caller;
    /* The rest is zero, unless an agent asks for itself. */
    const CallerNames *names;
    const char *reach_id;
    Tier tier;        /* by its own estimate */
    bool lifts_rules; /* it is the agent's only by `may_request` */
} Extension;

/* Grants it at once, and leaves `approval` zero; or finds or queues the request for it. */
bool extension_ask(Store *store, const Manifest *manifest, Session *session, Extension extension,
                   Approval *approval, bool *has_asked, Error *error);

/* Stores a person's decision on any request, and gives or takes back an extension's grant. It takes
 * `decision`. */
void approval_decide(Store *store, Approval *approval, bool approves, json_t *decision);
/* Whether the request is one that `approvals.elicit` lets an MCP client's user decide. */
bool approval_is_for_user(const Approval *approval);
