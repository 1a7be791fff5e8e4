/* What the gates are given, and what they find. They only look: the ledger alone writes. */
#pragma once

#include "plan/plan.h"
#include "state/approvals.h"
#include "state/breakers.h"
#include "state/meters.h"
#include "state/sessions.h"
#include "state/tokens.h"

/* A rule that lets an agent make the call. */
typedef struct {
    const Agent *agent;
    const AgentRule *rule;
} Allowance;

typedef struct {
    Arena *arena;
    const Manifest *manifest;
    Request *request; /* a token fills in the names that the caller left out */
    Store *store;
    const char *reach_id;

    const char *refused_by; /* the gate's name */
    json_t *arguments;      /* an object, once they are parsed */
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
    bool holds_locks;
    int locks;
    Approval approval;
    bool has_asked; /* this call put the approval in the queue */
    bool is_charged;
} Admission;

/* Lets go of the locks too. */
void admission_free(Admission *admission);
/* What the journal keeps of it. */
json_t *admission_json(const Admission *admission);
