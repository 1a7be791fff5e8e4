/* The queue of what waits for a person. */
#pragma once

#include "base/words.h"
#include "state/store.h"

typedef enum {
    APPROVAL_PENDING,
    APPROVAL_APPROVED,
    APPROVAL_DENIED,
    APPROVAL_USED,
    APPROVAL_CANCELLED, /* by the end of its session */
    APPROVAL_EXPIRED,
} ApprovalState;

extern const Word APPROVAL_WORDS[];

typedef struct {
    const char *id;      /* NULL where there is none */
    const char *binding; /* the digest of all that it is for */
    ApprovalState state;
    uint64_t asked_ms;
    uint64_t expires_ms;
    json_t *decision; /* who decided and why, or NULL */
    json_t *request;  /* what they are shown */
} Approval;
typedef LIST(Approval) Approvals;

Approval approval_by_id(Store *store, const char *id);
/* The one that the call of that Reach ID has queued. */
Approval approval_by_call(Store *store, const char *reach_id);
/* The pending, approved or denied one for that binding, until it expires. */
Approval approval_by_binding(Store *store, const char *binding);
/* Oldest first. */
Approvals approvals_list(Store *store, bool only_pending);
Strings approvals_pending_in(Store *store, const char *session);

/* Queues the binding and the request, and fills in the rest. Fails where the queue is full. */
bool approval_ask(Store *store, Approval *approval, uint64_t lifetime_ms, Error *error);
/* Stores its state and decision. */
void approval_save(Store *store, const Approval *approval);

/* As people and `notify` get it. */
json_t *approval_json(const Approval *approval);
/* Whether it asks for a grant, and not for a call. */
bool approval_is_extension(const Approval *approval);
