/* What a caller gets on its two streams, and its exit status. */
#pragma once

#include "output/result.h"

#define WAITING_NOTE "waiting for a person: reach approvals show %s"

typedef enum {
    PRINT_PLAIN,
    PRINT_JSON,
    PRINT_MCP,
} PrintForm;

typedef struct {
    int exit_status;
    ReachId id; /* empty where it is of no call */
    Buffer output;
    Buffer errors;
    Buffer notes; /* Reach's own, which come last on standard error */
} Printout;

/* Takes the result's output. */
Printout printout_of(Result *result, PrintForm form);
/* The same for a request that came to no call, and so is not on record. */
Printout printout_of_failure(const char *tool, const Error *failure, PrintForm form);
void printout_free(Printout *printout);
