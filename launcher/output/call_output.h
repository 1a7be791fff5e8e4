/* What a caller gets on its two streams, and its exit status. */
#pragma once

#include "output/result.h"

#define WAITING_NOTE "waiting for a person: reach approvals show %s"

typedef enum {
    PRINT_PLAIN,
    PRINT_JSON,
    PRINT_MCP,
} OutputFormat;

typedef struct {
    int exit_status;
    ReachId id; /* empty where it is of no call */
    Buffer output;
    Buffer errors;
    Buffer notes; /* Reach's own, which come last on standard error */
} CallOutput;

/* Takes the result's output. */
CallOutput call_output_of(Result *result, OutputFormat form);
/* The same for a request that came to no call, and so is not on record. */
CallOutput call_output_of_failure(const char *tool, const Error *failure, OutputFormat form);
void call_output_free(CallOutput *printed);
