/* The gates one by one. Each is given what it reads, and fills in only what is not const. They look
 * at the state, and the accounting alone writes to it. */
#pragma once

#include "policy/gates/admission.h"

/* identity.c */
bool gate_proof(const GateInput *input, Error *error);
bool gate_token(const GateInput *input, Principal *who, Error *error);
bool gate_caller(const GateInput *input, Principal *who, Error *error);
bool gate_session(const GateInput *input, Principal *who, Error *error);
/* False where it is another user's. One that is nobody's yet is marked, and not saved. */
bool caller_takes_session(const GateInput *input, const Principal *who, Session *session);
/* Under which name the state keeps what the caller has read. */
ReadingScope caller_as_reader(const GateInput *input, const Principal *who);

/* From here on, each is in the file of its name. */
bool gate_arguments(const GateInput *input, CallArguments *arguments, Redaction *redaction,
                    Error *error);
bool gate_redaction(const GateInput *input, const json_t *arguments, Redaction *redaction,
                    Error *error);
bool gate_defaults(const GateInput *input, const Tool *tool, CallArguments *arguments,
                   Redaction *redaction, Error *error);
bool gate_environment(const GateInput *input, const char *tool, Texts environments,
                      const char *claimed, Error *error);
bool gate_agent(const GateInput *input, const Tool *tool, const Principal *who, json_t *arguments,
                Allowances *allowances, Error *error);
/* Its part that holds for any tool. */
bool gate_agent_is_known(const GateInput *input, const Principal *who, Error *error);
/* Among a session's NOTE_AGENT_GRANTS. */
const char *agent_grant_name(Arena *arena, const char *tool, const char *agent);
bool gate_delegation(const GateInput *input, const Tool *tool, Chain chain, json_t *arguments,
                     WithheldSources *withheld, Error *error);
bool gate_operation(const GateInput *input, const Tool *tool, json_t *arguments, Error *error);

bool gate_stage(const GateInput *input, const Tool *tool, const Session *session, CallScope *scope,
                Error *error);
bool gate_same_stage(const GateInput *input, const Tool *tool, const Session *session,
                     WithheldSources planned, Error *error);
/* NULL where the manifest has no stages, or lacks the session's. */
const Stage *stage_of(const Manifest *manifest, const Session *session);
/* `stage` may be NULL. */
bool stage_withholds_source(const Stage *stage, const Session *session, const char *source);

bool gate_schema(const GateInput *input, const Schema *schema, json_t *arguments, Texts redacted,
                 Error *error);
bool gate_spelling(const Schema *schema, json_t *arguments, Error *error);

bool gate_values(const GateInput *input, const Tool *tool, json_t *arguments, Error *error);
/* `owner` is whose rule it is, for the message. */
bool values_pass(const GateInput *input, const Tool *tool, json_t *arguments, const ValueRule *rule,
                 const char *owner, int64_t *work, Error *error);
/* Whether a forbidding pattern matches the text, as it is or as a tool may take it. */
bool pattern_forbids(const Regex *pattern, const char *text, int64_t *work);
/* Whether a scalar is one of the texts, as 7 is "7.0" and true is "yes". To be lenient is to take
 * each spelling that a tool might. */
bool value_is_among(const json_t *value, Texts texts, bool is_lenient);

bool gate_sql(const GateInput *input, const Tool *tool, json_t *arguments, Texts redacted,
              Error *error);

bool gate_consent(const GateInput *input, const Tool *tool, const char *environment,
                  const json_t *arguments, Allowances allowances, Consent *consent);
/* Adds a reason why a person has to agree, unless it is there. */
void consent_require(const GateInput *input, Consent *consent, int line, const char *why);

bool gate_budget(const GateInput *input, const char *tool, uint64_t cost, const Session *session,
                 Error *error);

/* limits.c */
bool gate_identical(const GateInput *input, const char *tool, const Session *session,
                    json_t *arguments, Uses *uses, Error *error);
bool gate_rate(const GateInput *input, const char *tool, Rates rates, Uses *uses, Error *error);
bool gate_quota(const GateInput *input, uint64_t cost, Allowances allowances, Uses *uses,
                Error *error);
bool gate_breaker(const GateInput *input, const char *tool, const BreakerRule *rule,
                  Breaker *breaker, Error *error);
/* Whether the call has got through an open breaker, to try the tool. */
bool is_breaker_trial(const BreakerRule *rule, Breaker breaker);

bool gate_lock(const GateInput *input, Texts names, const json_t *arguments, Error *error);
/* Refuses an argument that does not say plainly which things the call is about. */
bool entity_is_named(const json_t *arguments, Text name, const char *role, Error *error);
/* The same text for 7 and "7". */
const char *entity_of(Arena *arena, Text name, const json_t *value);

/* These judge the call as a whole, with its plan. */
bool gate_history(const Admission *admission, History *history, Consent *consent);
bool can_read_source(const Admission *admission, const Source *source);

bool gate_repeat(const Admission *admission, Repeats *repeats, Error *error);
/* A digest of the working folder, where the tool's grants go with that; else NULL. */
const char *repeat_folder(const Admission *admission);

bool gate_approval(const Admission *admission, Approval *approval, Error *error);
bool gate_cache(const Admission *admission, Repeats *repeats);
