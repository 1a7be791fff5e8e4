/* Holds a reply to the limits on its size, and tells the agent what it has not got. */
#pragma once

#include "output/reply_rules.h"
#include "output/result.h"
#include "state/sessions.h"

/* Of one stream, in memory. */
uint64_t most_gathered_bytes(const OutputRules *rules);
bool has_size_limit(const ReplyRules *rules);
/* Whether so much standard error leaves the output its share of the limits on both. */
bool errors_leave_room(const Reply *reply, const ReplyRules *rules, const Session *session,
                       uint64_t size);
void cut_for_tool(Result *result, const ReplyRules *rules);
/* Cuts to what the session has room for, and counts that. */
void charge_session(Result *result, const ReplyRules *rules, Store *store, Session *session);
/* The same for the end of the output. It also says what has been cut. */
void cut_for_session(Result *result, const ReplyRules *rules, Store *store, Session *session);
