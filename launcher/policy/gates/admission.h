/* What the gates are given, and what they find. They only look: the ledger alone writes. */
#pragma once

#include "base/scrub.h"
#include "policy/gates/request.h"
#include "state/approvals.h"
#include "state/breakers.h"
#include "state/locks.h"
#include "state/meters.h"
#include "state/readings.h"
#include "state/repeats.h"
#include "state/sessions.h"
#include "state/tokens.h"

/* A rule that lets an agent make the call. */
typedef struct {
    const Agent *agent;
    const AgentRule *rule;
} Allowance;

/* A line of the manifest that a gate has held the call to. */
typedef struct {
    const char *gate;
    int line;
} Citation;

typedef struct {
    Arena *arena;
    const Manifest *manifest;
    Request *request; /* a token fills in the names that the caller left out */
    Store *store;
    const char *reach_id;

    const char *gate; /* the one at work */
    LIST(Citation) citations;
    const char *refused_by;  /* the gate's name */
    json_t *given_arguments; /* as the caller means them: an object, once they are parsed */
    json_t *arguments; /* with their defaults, as the rules judge them and the tool gets them */
    json_t *exact_arguments; /* the same, with a string for each number that a double would round */
    Bytes arguments_text;    /* the same, for standard input; `data` is NULL for none */
    json_t *shown_arguments; /* the same for records and people; NULL where none is redacted */
    Texts redacted_keys;     /* as they are spelt */
    Scrubber scrubber;       /* finds the values of `audit.redact`; the call adds its secrets */
    Scrubber unrecorded;     /* finds those, and the values whose names say that they are secret */
    bool redacts_output;     /* an argument is one of `audit.redact` */
    bool has_unsought;       /* a redacted value is not looked for, as a short one is not */
    Chain chain;
    Session session;
    const Tool *tool;
    LIST(Allowance) allowances;
    const Stage *stage;
    Withholdings withheld;
    uint64_t risk;
    Texts consents; /* each reason why a person has to agree */

    const Plan *plan; /* NULL where only the manifest is being tested */
    LIST(Use) uses;
    Breaker breaker;
    ReadingScope reader;
    bool has_history;        /* which is a reason for its approval */
    bool is_sensitive;       /* it can read such a source */
    Texts untrusted_sources; /* that it can read */
    int masks_fully;         /* the line of the rule that says so, or 0 */
    const char *mask_key;
    Repeat repeat;    /* under which its result is to be kept */
    Repeat earlier;   /* the call that it repeats, if any */
    Repeat abandoned; /* a call that had reserved its key, and was killed before its tool began */
    const char *answered; /* CACHED or REPLAYED, where that call's result serves; else NULL */
    Locks locks;
    Approval approval;
    bool is_charged;
} Admission;

/* For the audit. Line 0, of a rule that is left out, is ignored. */
void admission_cite(Admission *admission, int line);
/* Adds a reason why a person has to agree, unless it is there. */
void admission_require(Admission *admission, int line, const char *why);
/* The command as records and people get it. `plan` may be NULL. */
Strings admission_shown_command(const Admission *admission, const Plan *plan);
/* Lets go of the locks too. */
void admission_free(Admission *admission);
/* What the journal keeps of it. */
json_t *admission_json(const Admission *admission);
