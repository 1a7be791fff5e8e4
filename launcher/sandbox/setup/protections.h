/* Which mechanism holds each promise for one call, and whether that is enough to run it. */
#pragma once

#include "policy/plan/protections.h"
#include "sandbox/setup/sandbox.h"

/* Fails, naming the promise, where one that the call needs would not hold and is not waived. */
bool protections_assess(const Sandbox *sandbox, Protections *protections, Error *error);
