/* All that decides what of one call's output goes back. */
#pragma once

#include "base/scrub.h"
#include "policy/manifest/manifest.h"

typedef struct {
    const OutputRules *tool;
    int tool_line;
    bool has_side_effect;
    bool masks_fully;
    const char *mask_key;
    bool has_secrets;         /* which markers have replaced already */
    const Scrubber *redactor; /* NULL where no argument is redacted */

    const SessionRules *session;
    Amount token_budget; /* the stage's share of the session's */

    bool is_plain;   /* the caller gets the bytes themselves, and no JSON around them */
    bool is_for_mcp; /* the reply has to fit in one message */
    bool is_kept;    /* for a repeat */
} ReplyRules;

/* The default of `max_response_payload` is no limit on plain output, which a repeat may also ask
 * for. */
static inline bool cuts_to_payload(const ReplyRules *rules)
{
    return rules->tool->payload.line || (!rules->is_plain && !rules->is_kept);
}
