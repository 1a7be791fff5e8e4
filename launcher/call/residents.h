/* Finds the resident that may serve a call, or starts one. Each listens in the state folder, under
 * a name that stands for this Reach, the caller and the plan. */
#pragma once

#include "call/context.h"

/* Returns a connection on which the call's turn will come, or -1. It counts its `starts`. */
int residents_connect(Call *call, unsigned *starts, Error *error);
