/* Which calls are meant: by a trigger, an alert, or the options of `reach audit`. */
#pragma once

#include "policy/yaml/settings.h"

/* The fields of a call that are matched whole. */
typedef enum {
    FIELD_TOOL,
    FIELD_STATUS,
    FIELD_REASON,
    FIELD_SESSION,
    FIELD_AGENT,
    FIELD_USER,
    FIELD_ROLE,
    FIELD_ENVIRONMENT,
    FIELD_REQUEST_ID,
    FIELD_CHAIN_ID,
    FIELD_COUNT,
} CallField;

/* It starts with its line. All its parts have to hold, and any one item of each. */
typedef struct {
    int line;
    Text name;
    Texts fields[FIELD_COUNT];
    Texts groups;
    Texts targets;
    Amount latency_above;
    Amount count;
    Amount within;
    Choices by; /* of CallField */
    Text priority;
} CallRule;
typedef DECLARED(CallRule) CallRules;

/* The alerts that need no rule. */
#define ALERT_UNRECORDED "audit_unavailable"
#define ALERT_REWRITTEN "journal_changed"

/* check_audit.c: NULL where calls can have that status or reason, in any letter case. Else what to
 * add to "there is no such". */
const char *outcome_advice(Arena *arena, CallField field, const char *text);
