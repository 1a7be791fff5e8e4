/* An approval that the MCP client's user decides, where `approvals.elicit` lets them. */
#pragma once

#include "call/call.h"

typedef enum {
    USER_UNDECIDED,
    USER_APPROVES,
    USER_DENIES,
} UserAnswer;

/* Its `approval_id`, and the `message` that says exactly what would run. NULL where it is not
 * pending, or too long to be read in a dialog. The caller frees it. */
json_t *elicitation_question(const char *state_folder, const char *approval_id);
/* Records the verdict on the request's approval, unless somebody has decided it already. */
bool elicitation_record(const CallInput *input, UserAnswer verdict, Error *error);
