/* Writes down what a call uses up, and how it went. */
#pragma once

#include "policy/gates/admission.h"

typedef enum {
    FATE_NOT_STARTED, /* it gets back all that it was charged */
    FATE_SUCCEEDED,
    FATE_FAILED,
    FATE_ANSWERED, /* by an earlier call's result */
} Fate;

/* What has come of the tool's work, whatever Reach has made of the call. */
typedef enum {
    EFFECT_NONE,
    EFFECT_DONE,
    EFFECT_UNKNOWN,
} Effect;

typedef struct {
    Fate fate;
    Effect effect;
    Kept kept; /* where the admission has a `repeat` */
} Settlement;

/* A lost count is a small matter, but an approval may not work twice. */
StoreMode ledger_mode(const Admission *admission);

/* Queues a request. Its session is not idle while that is open. */
bool ledger_queue(Store *store, const Manifest *manifest, Session *session, Approval *approval,
                  Error *error);

/* Ends the transaction in which the gates passed. */
bool ledger_charge(Admission *admission, Error *error);
/* The last step before the tool starts: from here on its key may have had an effect. */
bool ledger_begin(Admission *admission, Error *error);
/* For a call that needs an approval which nobody has asked for. Begins a transaction, for the
 * caller to commit, that queues `asked`; or leaves that zero, where the request is there by now. */
bool ledger_ask(Admission *admission, Approval *asked, Error *error);

/* For a call that has ended. Both fail only where the state does. */
bool ledger_count_denial(Admission *admission, Error *error);
bool ledger_settle(Admission *admission, const Settlement *settlement, Error *error);
