/* Tells the launcher what the guard refuses and lets through. A refusal, and the first request of
 * each form, is in the journal before the guard goes on. Repeats are counted here. */
#pragma once

#include "guard/connection/connection.h"

typedef struct {
    Operation operation;
    const char *target;
    const char *message;   /* for the tool: what is refused, and what is allowed */
    const char *hint;      /* for the manifest's author */
    int line;              /* of the rule; 0 for the tool's own */
    const char *statement; /* without its values; or NULL */
    const char *excuse;    /* where it is only a probe: why */
} Refusal;

/* Does not return where the launcher ends the call for it. */
void record_refusal(Connection *connection, Refusal refusal);

/* The counts of the requests with this statement and these targets. They outlast the connection,
 * but count only in this turn, and only these functions change them. `statement` has no values in
 * it. What is changed comes first among `targets`, of which there is at least one. */
RequestCounts *record_form(Guard *guard, Operation operation, const char *statement,
                           Strings targets);
/* Just before a request goes to the server. Returns the time. */
uint64_t record_sent(Guard *guard, RequestCounts *counts, unsigned needs);
/* `error` is the server's code for a failure, or NULL. */
void record_outcome(Guard *guard, RequestCounts *counts, uint64_t sent_us, const char *error,
                    uint64_t rows);
/* The same for HTTP, whose last status is kept. */
void record_status(Guard *guard, RequestCounts *counts, uint64_t sent_us, const char *error,
                   unsigned status);

/* Whether a trigger may ask for the requests with their values, and there is room for more. */
bool record_wants_values(Guard *guard);
void record_values(Guard *guard, const char *request);

/* Sends the counts. No thread gets any further after it. */
void records_finish(Guard *guard);
/* Sends them too, and starts over for another call of a server's. */
void records_turn(Guard *guard, const char *id, const char *traceparent);
