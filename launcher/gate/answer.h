/* Getting a person's answer: telling someone of a request, and waiting. */
#pragma once

#include "manifest/manifest.h"
#include "state/approvals.h"

/* Runs `approvals.notify`, if there is one. The request stays queued whatever becomes of that. */
bool answer_invite(const Manifest *manifest, const Approval *approval, Error *error);
/* Returns whether it stopped being pending in that time, or the state failed. */
bool answer_await(const char *state_folder, const char *id, uint64_t patience_ms);
