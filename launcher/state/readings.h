/* What each agent has read that bears on its later calls. It outlasts a reset and idleness, as the
 * agent's memory of it does. */
#pragma once

#include "state/store.h"

typedef enum {
    READING_SENSITIVE_TOOL,
    READING_UNTRUSTED_SOURCE,
} ReadingKind;

typedef struct {
    const char *session; /* or NULL */
    const char *id; /* of the reader, the same in all its sessions; or NULL for one session alone */
    bool is_assigned; /* to that session by somebody trusted, and so has no memory of its others */
} ReadingScope;

void reading_note(Store *store, ReadingScope reader, ReadingKind kind, const char *name);
/* Each name once. `within_ms` may be 0 for all. */
Strings readings_of(Store *store, ReadingScope reader, ReadingKind kind, uint64_t within_ms);
