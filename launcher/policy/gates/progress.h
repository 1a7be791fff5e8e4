/* What an orchestrator does with a session: look at it, and move it on. */
#pragma once

#include "policy/gates/admission.h"

/* What it has touched, and has left. */
json_t *progress_json(Store *store, const Manifest *manifest, const Session *session);

/* That in a few sentences, for a prompt. */
const char *progress_summary(Arena *arena, const json_t *progress);
/* To that stage, or for NULL the next. Fails with policy_denied while a `requires` is not met. */
bool progress_move(Store *store, const Manifest *manifest, Session *session, const Stage *target,
                   Error *error);
/* Only looks, and fills in a `goal` that is NULL. */
bool progress_may_move(Arena *arena, const Manifest *manifest, const Session *session,
                       const Stage **goal, Error *error);
