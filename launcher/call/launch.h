/* Runs the tool in a fresh sandbox, and clears that away. */
#pragma once

#include "call/guard.h"

void prepare_launch(Call *call);
/* Runs the tool, and again as often as `retry` says. */
bool launch(Call *call, Error *error);
/* Returns whether nothing of the call is left on the host. */
bool tear_down(Call *call);

/* The steps of that which a server's process and its calls take too. */
bool launch_sandbox(Call *call, uint64_t spent_us, Error *error);
bool give_up_privilege(const Call *call, Error *error);
AttemptLog attempt_log_of(Call *call);
Follower follower_of(Call *call, GuardListener *listener);
