#include "base/error.h"

#include <stdio.h>
#include <string.h>

static const ReasonInfo REASONS[REASON_COUNT] = {
    [REASON_OK] = {"allowed", "ok", 0},
    [REASON_REQUIRES_APPROVAL] = {"pending_approval", "requires_approval", EXIT_PENDING},
    [REASON_POLICY_DENIED] = {"denied", "policy_denied", EXIT_DENIED},
    [REASON_OPERATION_MISMATCH] = {"denied", "operation_mismatch", EXIT_DENIED},
    [REASON_VALUE_NOT_ALLOWED] = {"denied", "value_not_allowed", EXIT_DENIED},
    [REASON_RATE_LIMITED] = {"denied", "rate_limited", EXIT_DENIED},
    [REASON_QUOTA_EXCEEDED] = {"denied", "quota_exceeded", EXIT_DENIED},
    [REASON_CIRCUIT_OPEN] = {"denied", "circuit_open", EXIT_DENIED},
    [REASON_ENTITY_LOCKED] = {"denied", "entity_locked", EXIT_DENIED},
    [REASON_IDEMPOTENCY_CONFLICT] = {"denied", "idempotency_conflict", EXIT_DENIED},
    [REASON_APPROVAL_INVALID] = {"denied", "approval_invalid", EXIT_DENIED},
    [REASON_TOKEN_INVALID] = {"denied", "token_invalid", EXIT_DENIED},
    [REASON_TOOL_NOT_REGISTERED] = {"denied", "tool_not_registered", EXIT_DENIED},
    [REASON_SCHEMA_MISMATCH] = {"denied", "schema_mismatch", EXIT_DENIED},
    [REASON_COMMAND_MISMATCH] = {"denied", "command_mismatch", EXIT_DENIED},
    [REASON_TOOL_CHANGED] = {"denied", "tool_changed", EXIT_DENIED},
    [REASON_UNDECLARED_ACCESS] = {"violation", "undeclared_access", EXIT_VIOLATION},
    [REASON_MEMORY_LIMIT] = {"violation", "memory_limit", EXIT_VIOLATION},
    [REASON_PROCESS_LIMIT] = {"violation", "process_limit", EXIT_VIOLATION},
    [REASON_SCRATCH_LIMIT] = {"violation", "scratch_limit", EXIT_VIOLATION},
    [REASON_FILE_SIZE_LIMIT] = {"violation", "file_size_limit", EXIT_VIOLATION},
    [REASON_TIMEOUT] = {"violation", "timeout", EXIT_TIMEOUT},
    [REASON_CHILDREN_KILLED] = {"violation", "children_killed", EXIT_VIOLATION},
    [REASON_OUTPUT_MISMATCH] = {"violation", "schema_mismatch", EXIT_VIOLATION},
    [REASON_OUTPUT_TOO_LARGE] = {"violation", "quota_exceeded", EXIT_VIOLATION},
    [REASON_USAGE] = {"error", "usage", EXIT_REACH_FAILED},
    [REASON_MANIFEST_INVALID] = {"error", "manifest_invalid", EXIT_REACH_FAILED},
    [REASON_PROTECTION_UNAVAILABLE] = {"error", "protection_unavailable", EXIT_REACH_FAILED},
    [REASON_AUDIT_UNAVAILABLE] = {"error", "audit_unavailable", EXIT_REACH_FAILED},
    [REASON_STATE_UNAVAILABLE] = {"error", "state_unavailable", EXIT_REACH_FAILED},
    [REASON_SECRET_UNAVAILABLE] = {"error", "secret_unavailable", EXIT_REACH_FAILED},
    [REASON_EXEC_FAILED] = {"error", "exec_failed", EXIT_DENIED},
    [REASON_NO_COMMAND] = {"error", "exec_failed", EXIT_NO_COMMAND},
    [REASON_SERVER_FAILED] = {"error", "server_failed", EXIT_REACH_FAILED},
    [REASON_OUTCOME_UNKNOWN] = {"error", "outcome_unknown", EXIT_REACH_FAILED},
    [REASON_CANCELLED] = {"error", "cancelled", EXIT_REACH_FAILED},
    [REASON_SIDECAR_UNAVAILABLE] = {"error", "sidecar_unavailable", EXIT_REACH_FAILED},
};

const ReasonInfo *reason_info(Reason reason)
{
    return &REASONS[reason];
}

void error_set(Error *error, Reason reason, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->reason = reason;
    error->line = line;
    error->name[0] = '\0';
    error->retry_after_ms = 0;
}

Reason reason_named(const char *name, Reason otherwise)
{
    for (Reason reason = REASON_OK + 1; reason < REASON_COUNT; reason++)
        if (strcmp(reason_info(reason)->name, name) == 0)
            return reason;
    return otherwise;
}

const char *error_name(const Error *error)
{
    return *error->name ? error->name : REASONS[error->reason].name;
}

bool error_is_denial(const Error *error)
{
    return strcmp(REASONS[error->reason].status, "denied") == 0;
}

void error_add(Error *error, const char *format, ...)
{
    SCOPED(arena_free) Arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    const char *sentence = arena_vformat(&arena, format, arguments);
    va_end(arguments);
    snprintf(error->message, sizeof error->message, "%s",
             arena_join(&arena, error->message, ". ", sentence));
}
