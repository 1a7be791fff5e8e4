/* What the journal says of a call. docs/reference/journal.md lists the fields. */
#pragma once

#include "output/result.h"
#include "policy/gates/admission.h"

/* What is known of the call so far. Any but the first two and the last may be NULL, or empty. */
typedef struct {
    const Request *request;
    const Result *result;
    const Manifest *manifest;
    json_t *arguments;
    bool hides_text; /* of the arguments, which may hold what is redacted */
    Strings command;
    const Plan *plan;
    const Admission *admission;
} CallFacts;

json_t *record_start(CallFacts facts);
json_t *record_event(const Result *result, EventKind kind, const Event *event);
json_t *record_request(const Result *result, const SentRequest *request);
json_t *record_end(const Result *result);
/* For a call that got no start record: a `refusal`, a `repeat` or a `builtin`. */
json_t *record_unstarted(CallFacts facts);
