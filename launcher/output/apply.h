/* Takes what a tool has printed through its rules: schema, view, sizes and redaction. */
#pragma once

#include "output/reply_rules.h"
#include "output/result.h"

/* For the reply's bodies, as the next part of the output. `is_text` says that it is not JSON. */
void apply_rules(Result *result, const ReplyRules *rules, bool is_text);
/* Only the view, for output that is JSON. */
void apply_view(Reply *reply, const ReplyRules *rules);
