/* Keeps the index true to the journal. */
#pragma once

#include "audit/query/call_log.h"

/* Opens the journal, or looks at it again, and brings the index up to its end. */
bool call_log_refresh(CallLog *log, Error *error);
/* So that no word of a pruned call stays behind. */
void call_log_drop_index(CallLog *log);
