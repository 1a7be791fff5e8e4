/* What an orchestrator does with a session: look at it, move it on, and ask for more. */
#pragma once

#include "policy/gates/admission.h"

/* What it has touched, and has left. */
json_t *progress_json(Store *store, const Manifest *manifest, const Session *session);

/* That in a few sentences, for a prompt. */
const char *progress_summary(Arena *arena, const json_t *progress);
/* To that stage, or for NULL the next. Fails with policy_denied while a `requires` is not met. */
bool progress_move(Store *store, const Manifest *manifest, Session *session, const Stage *target,
                   Error *error);

/* One more tool or source for a session. */
typedef struct {
    const char *kind; /* "tool" or "source" */
    const char *name;
    const char *reason;
    const char *asker; /* or NULL */
    Caller caller;
} Extension;

/* Grants it at once, and leaves `approval` zero; or finds or queues the request for it. */
bool progress_extend(Store *store, const Manifest *manifest, Session *session, Extension extension,
                     Approval *approval, bool *has_asked, Error *error);
/* Carries out an extension that a person has approved, or takes back one that they have denied. */
void progress_grant(Store *store, const Approval *approval);
