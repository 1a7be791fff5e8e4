/* The part of the manifest that the gates and the scanner read. A record starts with its line. */
#pragma once

#include "base/regex.h"
#include "policy/yaml/settings.h"

typedef struct {
    uint64_t count;
    uint64_t window_ms;
    const char *text; /* as written */
    int line;
} Rate;
typedef LIST(Rate) Rates;

typedef DECLARED(Regex) Regexes;

/* One key under `args`, such as allow_tables. */
typedef struct {
    int line;
    const char *key;
    Strings names;    /* of the arguments that it rules: the plural, and each possible singular */
    const char *noun; /* the X of X_not_allowed */
    bool forbids;
    bool is_declared; /* the tool's schema has that argument */
    Texts values;
    Regexes patterns;
} ValueRule;
typedef LIST(ValueRule) ValueRules;

typedef struct {
    int line;
    Amount failures;
    Amount cool_down;
} BreakerRule;

typedef enum {
    BUILTIN_REQUEST_ACCESS,
    BUILTIN_NEXT_STAGE,
    BUILTIN_DELEGATE,
    BUILTIN_CALL_STATUS,
    BUILTIN_COUNT,
} Builtin;

typedef struct {
    Amount calls;
    Rates identical_calls;
    Amount denials;
    Amount idle_expiry;
    Amount cost;
    Amount rows;
    Amount bytes;
    Amount tokens; /* of one response */
    Choice builtins[BUILTIN_COUNT];
} SessionRules;

/* One entry under an agent's `allow`, `deny` or `may_request`. */
typedef struct {
    int line;
    Texts tools;
    Texts groups;
    Texts environments;
    Texts roles;
    Texts fields;
    Amount per_minute;
    Amount per_day;
    Amount cost_per_day;
    Choice require_approval;
} AgentRule;
typedef DECLARED(AgentRule) AgentRules;

typedef struct {
    int line;
    Text name;
    Amount uid;
    Texts roles;
    AgentRules allow;
    AgentRules deny;
    AgentRules may_request; /* each counts as one under `allow`, for a tool that is granted */
} Agent;

typedef struct {
    int line;
    Text name;
    Choice level;
    Texts tools;
    Texts sources;
    Amount token_share; /* in thousandths */
    Texts required_tools;
} Stage;

typedef struct {
    double value;
    int line;
} Number;

typedef struct {
    int line;
    Text argument;
    Number above;
    Texts equals;
    Regexes matches;
    Texts environments;
    Amount add;
} RiskRule;

typedef struct {
    Amount threshold;
    DECLARED(RiskRule) rules;
} RiskRules;

typedef struct {
    int line;
    Text call;
    Text function;
    Text file;
    Text reason;
} Acceptance;

typedef struct {
    Texts denied;
    DECLARED(Acceptance) accepted;
} ScanRules;

typedef struct {
    Amount expiry;
    Texts notify;
    Choice elicit;
} ApprovalRules;

typedef struct {
    Amount max_candidates;
    Amount half_life;
    Texts pin;
    Texts suppress;
    Amount min_score; /* this and the weights are in thousandths */
    Amount relevance;
    Amount usage;
    Amount success_rate;
    Amount response_size;
} SelectionRules;
