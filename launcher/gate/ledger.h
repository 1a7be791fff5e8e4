/* Writes down what a call uses up, and how it went. */
#pragma once

#include "gate/admission.h"

typedef enum {
    FATE_NOT_STARTED, /* it gets back all that it was charged */
    FATE_SUCCEEDED,
    FATE_FAILED,
    FATE_ANSWERED, /* by an earlier call's result */
} Fate;

/* What the tool itself says of its work, whatever Reach has made of the call. */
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

/* A lost count is a small matter, but neither an approval nor an idempotency key may work twice. */
StoreMode ledger_mode(const Admission *admission);

/* Queues a request. Its session is not idle while that is open. */
bool ledger_queue(Store *store, const Manifest *manifest, Session *session, Approval *approval,
                  Error *error);

/* These two end the transaction in which the gates passed, or asked for approval. */
bool ledger_charge(Admission *admission, Error *error);
/* Queues the request unless it is there, and completes the error. */
void ledger_ask(Admission *admission, Error *error);

/* For a call that has ended. Both fail only where the state does. */
bool ledger_count_denial(Admission *admission, Error *error);
bool ledger_settle(Admission *admission, const Settlement *settlement, Error *error);
