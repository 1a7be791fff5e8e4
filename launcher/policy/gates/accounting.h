/* Writes down what a call uses up, and how it went. No gate writes to the state. */
#pragma once

#include "policy/gates/admission.h"

typedef enum {
    RUN_NOT_STARTED, /* it gets back all that it was charged */
    RUN_SUCCEEDED,
    RUN_FAILED,
    RUN_ANSWERED, /* by an earlier call's result */
} RunStatus;

/* What has come of the tool's work, whatever Reach has made of the call. */
typedef enum {
    EFFECT_NONE,
    EFFECT_DONE,
    EFFECT_UNKNOWN,
} Effect;

typedef struct {
    RunStatus status;
    Effect effect;
    StoredResult kept; /* where the result is to serve again */
} Settlement;

/* Queues a request. Its session is not idle while that is open. */
bool accounting_queue(Store *store, const Manifest *manifest, Session *session, Approval *approval,
                      Error *error);

/* Ends the transaction in which the gates passed. */
bool accounting_charge(Admission *admission, Error *error);
/* The last step before the tool starts: from here on its key may have had an effect. */
bool accounting_begin(Admission *admission, Error *error);
/* For a call that needs an approval which nobody has asked for. Begins a transaction, for the
 * caller to commit, that queues `asked`; or leaves that zero, where the request is there by now. */
bool accounting_ask(Admission *admission, Approval *asked, Error *error);

/* For a call that has ended. Both fail only where the state does. */
bool accounting_count_denial(Admission *admission, Error *error);
bool accounting_settle(Admission *admission, const Settlement *settlement, Error *error);
