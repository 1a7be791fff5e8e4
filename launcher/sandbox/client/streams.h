/* The tool's standard streams. */
#pragma once

#include "base/capture.h"
#include "policy/plan/plan.h"

/* Opens /dev/null on any of the launcher's own that is closed, before a file can take its number.
 */
bool streams_fill_gaps(void);

/* Leaves -1 for a stream that the tool inherits. `captures` is two, with their limits or where they
 * go on to; or NULL. */
bool streams_open(const Plan *plan, Capture *captures, int streams[3], Error *error);
void streams_close(int streams[3]);
/* Once the tool has them: a pipe's other end must see it close when the tool closes it. */
void streams_let_go(const int streams[3]);
