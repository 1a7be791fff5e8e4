/* The gates decide whether a call may run at all. They start nothing. docs/gates.md gives their
 * order. */
#pragma once

#include "policy/gates/admission.h"

typedef bool Gate(Admission *admission, Error *error);

/* The gates that use nothing up. What they find goes into the plan. */
Gate gates_screen;
/* Once there is a plan: the gates that count, in one transaction with what the call uses up. */
Gate gates_admit;
/* Only those that find out who calls, in place of both. */
Gate gates_identify;

typedef struct {
    const Tool *tool;
    bool needs_approval; /* whatever its arguments */
    double score;        /* for a task, once it is ranked */
} Offer;
typedef LIST(Offer) Offers;

/* The tools that this caller could call with the right arguments. `refusal` gets why the last of
 * the others is not among them. */
Offers gates_offer(const Admission *admission, Error *refusal);

/* Each is in the file of its name. */
Gate gate_arguments, gate_defaults, gate_redaction, gate_history, gate_repeat, gate_cache,
    gate_token, gate_caller, gate_session, gate_registered, gate_environment, gate_agent,
    gate_stage, gate_delegation, gate_operation, gate_schema, gate_values, gate_consent,
    gate_budget, gate_identical, gate_rate, gate_quota, gate_breaker, gate_lock, gate_approval;

Gate gate_same_stage; /* stage.c */
Gate gate_spelling;   /* schema.c */

/* stage.c: NULL where the manifest has no stages, or no longer the session's. */
const Stage *stage_of(const Manifest *manifest, const Session *session);
/* caller.c: whoever holds a token may use the names that its chain is bound to. */
bool caller_has_from_token(const Admission *admission, const char *key, const char *name);
/* caller.c: false where it is another user's. One that is nobody's yet is marked, and not saved. */
bool caller_takes_session(const Admission *admission, Session *session);
/* history.c */
bool can_read_source(const Admission *admission, const Source *source);
/* repeat.c: a digest of the working folder, where the tool's grants go with that; else NULL. */
const char *repeat_folder(const Admission *admission);
/* breaker.c: whether the call has got through an open breaker, to try the tool. */
bool is_breaker_trial(const Admission *admission);
/* lock.c: refuses an argument that does not say plainly which things the call is about. */
bool entity_is_named(const json_t *arguments, Text name, const char *role, Error *error);
/* lock.c: the same text for 7 and "7". */
const char *entity_of(Arena *arena, Text name, const json_t *value);
/* values.c: `owner` is whose rule it is, for the message. */
bool values_pass(const Admission *admission, const ValueRule *rule, const char *owner,
                 int64_t *work, Error *error);
/* values.c: whether a forbidding pattern matches the text, as it is or as a tool may take it. */
bool pattern_forbids(const Regex *pattern, const char *text, int64_t *work);
/* values.c: whether a scalar is one of the texts, as 7 is "7.0" and true is "yes". To be lenient is
 * to take each spelling that a tool might. */
bool value_is_among(const json_t *value, Texts texts, bool is_lenient);
