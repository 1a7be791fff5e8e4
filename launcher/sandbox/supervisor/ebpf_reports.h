/* Turns a report of the LSM programs into a violation, a probe or an access. The kernel has
 * decided; the plan is asked only for the rule and the hint. */
#pragma once

#include "bpf/slot.h"
#include "sandbox/supervisor/handlers.h"

typedef enum {
    OUTCOME_IGNORED,
    OUTCOME_NEW,
    OUTCOME_REPEAT, /* or as one too many */
} ReportOutcome;

/* `text_size` bytes follow the report. */
ReportOutcome reports_take(Supervisor *supervisor, const Report *report, size_t text_size);
