/* What the gates that count within a sliding window share. */
#pragma once

#include "policy/gates/admission.h"

typedef struct {
    const char *meter; /* what is counted; the same text and window are the same count */
    uint64_t amount;
    uint64_t limit;
    uint64_t window_ms;
    Reason reason;
    int line;
    const char *refusal; /* "X has reached its limit of Y" */
} Window;

typedef LIST(Window) Windows;

/* Adds a use for each. Where some are full, the one that stays so longest refuses. */
bool windows_have_room(Admission *admission, Windows windows, Error *error);
/* Sets the time on the error, and adds it to the message. Is false. */
bool retry_after(Error *error, uint64_t wait_ms);
