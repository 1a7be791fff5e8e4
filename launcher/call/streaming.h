/* Passes plain output on while the tool runs. Each chunk goes through the same rules as a
 * whole output does, and the last is the call's reply. */
#pragma once

#include "call/context.h"

/* Once the tool's processes are made, and before they are supervised. */
void streaming_begin(Call *call);
/* For Supervision.pass_output. */
bool streaming_advance(void *call, int *wait_ms);
/* Takes all that has not gone on, and puts that through the tool's rules. */
void streaming_end(Call *call);
