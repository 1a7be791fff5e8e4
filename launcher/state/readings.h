/* What each session has read that bears on its later calls. It outlasts a reset and idleness, as
 * the agent's memory of it does. */
#pragma once

#include "state/store.h"

typedef enum {
    READING_SENSITIVE_TOOL,
    READING_UNTRUSTED_SOURCE,
} ReadingKind;

void reading_note(Store *store, const char *session, ReadingKind kind, const char *name);
/* Each name once. `within_ms` may be 0 for all. */
Strings readings_of(Store *store, const char *session, ReadingKind kind, uint64_t within_ms);
size_t readings_end_session(Store *store, const char *session);
