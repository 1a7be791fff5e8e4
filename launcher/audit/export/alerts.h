/* Turns a journal into alerts, by the manifest's `audit.alerts`, once for each burst. */
#pragma once

#include "audit/query/call_log.h"
#include "policy/manifest/manifest.h"

typedef struct {
    const Manifest *manifest;
    const char *host;
    /* All that lasts from one pass to the next. It starts with `since_ms` alone, before which
     * alerts are left out. That lasts too, so that a later --since loses none. */
    json_t *memory;
} Alerter;

/* These add to the outbox. The first reads on from where the last pass ended. */
bool alerts_read_journal(Alerter *alerter, CallLog *log, Error *error);
/* For records that are missing from the end, or all of them. */
void alerts_check_end(Alerter *alerter, const Reader *reader);
/* For what is no record, since the journal could not take it. */
void alerts_add_failure(Alerter *alerter, uint64_t ms, const char *message);

/* A list in the memory, oldest first. The caller removes each that it has dealt with. */
json_t *alerts_outbox(const Alerter *alerter);
