/* The one error convention: a function that can fail returns false, and fills an Error with the
 * reason, the operation, the object and the remedy. Only cli/ prints it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/exit_status.h"
#include "base/memory.h"

typedef enum {
    REASON_OK,
    REASON_REQUIRES_APPROVAL,
    REASON_POLICY_DENIED,
    REASON_OPERATION_MISMATCH,
    REASON_VALUE_NOT_ALLOWED,
    REASON_RATE_LIMITED,
    REASON_QUOTA_EXCEEDED,
    REASON_CIRCUIT_OPEN,
    REASON_ENTITY_LOCKED,
    REASON_IDEMPOTENCY_CONFLICT,
    REASON_APPROVAL_INVALID,
    REASON_TOKEN_INVALID,
    REASON_TOOL_NOT_REGISTERED,
    REASON_SCHEMA_MISMATCH,
    REASON_COMMAND_MISMATCH,
    REASON_TOOL_CHANGED,
    REASON_UNDECLARED_ACCESS,
    REASON_MEMORY_LIMIT,
    REASON_PROCESS_LIMIT,
    REASON_SCRATCH_LIMIT,
    REASON_FILE_SIZE_LIMIT,
    REASON_TIMEOUT,
    REASON_CHILDREN_KILLED,
    REASON_OUTPUT_MISMATCH,
    REASON_OUTPUT_TOO_LARGE,
    REASON_USAGE,
    REASON_MANIFEST_INVALID,
    REASON_PROTECTION_UNAVAILABLE,
    REASON_AUDIT_UNAVAILABLE,
    REASON_STATE_UNAVAILABLE,
    REASON_SECRET_UNAVAILABLE,
    REASON_EXEC_FAILED,
    REASON_NO_COMMAND,
    REASON_SERVER_FAILED,
    REASON_OUTCOME_UNKNOWN,
    REASON_CANCELLED,
    REASON_SIDECAR_UNAVAILABLE,
    REASON_COUNT,
} Reason;

/* How a reason appears in the public interface. */
typedef struct {
    const char *status;
    const char *name;
    int exit_status;
} ReasonInfo;

/* The names that REASON_OK has where an earlier call's result goes back. */
#define CACHED "cached"
#define REPLAYED "replayed"

const ReasonInfo *reason_info(Reason reason);
/* The first of that name, or `otherwise`. */
Reason reason_named(const char *name, Reason otherwise);

/* Holds no pointer, so that a child process can send it whole. */
typedef struct {
    Reason reason;
    int line; /* of the manifest, where one decided; else 0 */
    char message[2048];
    char name[96];           /* where not empty, it stands for the reason's: table_not_allowed */
    uint64_t retry_after_ms; /* where waiting that long is a remedy; else 0 */
} Error;

const char *error_name(const Error *error);
bool error_is_denial(const Error *error);
/* Adds a sentence to the message. */
void error_add(Error *error, const char *format, ...) PRINTF(2);

void error_set(Error *error, Reason reason, int line, const char *format, ...) PRINTF(4);

/* Both are false, to be returned. `%m` in the format is the text of errno. */
#define fail_at(error, reason, line, ...) (error_set(error, reason, line, __VA_ARGS__), false)
#define fail(error, reason, ...) fail_at(error, reason, 0, __VA_ARGS__)
