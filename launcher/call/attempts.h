/* Turns what a supervisor reports into the call's events, and puts each new one on record. */
#pragma once

#include "audit/journal/events.h"
#include "base/scrub.h"
#include "call/observer.h"
#include "policy/manifest/manifest.h"
#include "sandbox/protocol/message.h"

typedef struct {
    Arena *arena;
    const Manifest *manifest;
    const Tool *tool;
    const Plan *plan;
    const Observer *observer; /* or NULL */
    const Scrubber *secrets;
    const Scrubber *redacted;
    Events *events;
    /* Where it cannot record one, the call is ended. */
    bool (*append)(void *context, EventKind kind, const Event *event);
    void *context;
    Counted *tallied; /* what the first report of each of the LSM programs' tallies became */
} AttemptLog;

/* The target as it may be recorded. */
const char *shown_target(const AttemptLog *log, Arena *arena, const Attempt *attempt);
/* Takes a MESSAGE_ATTEMPT or a MESSAGE_REPEATS, and returns VERDICT_ bits. */
unsigned attempts_take(AttemptLog *log, const Message *message);
