/* What the gates find out about one call, grouped by who reads it. */
#pragma once

#include "base/scrub.h"
#include "policy/gates/input.h"
#include "state/approvals.h"
#include "state/breakers.h"
#include "state/meters.h"
#include "state/readings.h"
#include "state/repeats.h"
#include "state/sessions.h"
#include "state/tokens.h"

/* Whom the call counts against. */
typedef struct {
    CallerNames names; /* as claimed, with those that the token or the sidecar fills in */
    Chain chain;
    Session session;
} Principal;

/* For the rules and the plan. */
typedef struct {
    json_t *given;    /* as the caller means them: an object, once they are parsed */
    json_t *complete; /* with their defaults, as the rules judge them and the tool gets them */
    json_t *exact;    /* the same, with a string for each number that a double would round */
    Bytes text;       /* the same, for standard input; `data` is NULL for none */
} CallArguments;

/* For the journal and the output rules. */
typedef struct {
    json_t *shown_arguments; /* for records and people; NULL where none is redacted */
    Texts keys;              /* as they are spelt */
    Scrubber scrubber;       /* finds the values of `audit.redact`; the call adds its secrets */
    Scrubber unrecorded;     /* finds those, and the values whose names say that they are secret */
    bool redacts_output;     /* an argument is one of `audit.redact` */
    bool has_unsought;       /* a redacted value is not looked for, as a short one is not */
} Redaction;

/* A rule that lets an agent make the call. */
typedef struct {
    const Agent *agent;
    const AgentRule *rule;
} Allowance;
typedef LIST(Allowance) Allowances;

/* What the agent's rules, the stage and the token leave to the call. */
typedef struct {
    Allowances allowances;
    const Stage *stage;
    WithheldSources withheld;
} CallScope;

/* For the person who has to agree. */
typedef struct {
    uint64_t risk;
    Texts reasons;
    Approval approval;
} Consent;

/* What the agent has read, and what this call adds to that. */
typedef struct {
    ReadingScope reader;
    bool needs_approval;
    int masks_fully;         /* the line of the rule that says so, or 0 */
    bool is_sensitive;       /* the call can read such a source */
    Texts untrusted_sources; /* that it can read */
} History;

/* For idempotency keys and the cache. */
typedef struct {
    Repeat own;       /* under which its result is to be kept */
    Repeat earlier;   /* the call that it repeats, if any */
    Repeat abandoned; /* a call that had reserved its key, and was killed before its tool began */
    const char *answered; /* CACHED or REPLAYED, where the earlier result serves; else NULL */
} Repeats;

/* For the accounting. */
typedef struct {
    Uses uses;
    Breaker breaker;
    bool is_charged;
    const char *mask_key; /* read in the same transaction */
} Charges;

typedef struct {
    GateInput input;
    const Tool *tool;
    const Plan *plan; /* NULL where only the manifest is being tested */
    Principal who;
    CallArguments arguments;
    Redaction redaction;
    CallScope scope;
    Consent consent;
    History history;
    Repeats repeats;
    Charges charges;
} Admission;

Admission admission_begin(GateInput input);
/* The command as records and people get it. `plan` may be NULL. */
Strings admission_shown_command(const Admission *admission, const Plan *plan);
/* Lets go of the locks too. */
void admission_free(Admission *admission);
/* What the journal keeps of it. */
json_t *admission_json(const Admission *admission);
