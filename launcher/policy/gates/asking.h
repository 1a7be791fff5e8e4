/* Tells a person of a request for approval, and waits for their answer. */
#pragma once

#include "base/pause.h"
#include "policy/manifest/manifest.h"
#include "state/approvals.h"

/* Runs `approvals.notify`, if there is one. The request stays queued whatever comes of that. */
bool approval_notify(const Manifest *manifest, const Approval *approval, Error *error);
/* Returns whether the request has stopped being pending before the pause ends. */
bool approval_await(const char *state_folder, const char *id, Pause pause);
