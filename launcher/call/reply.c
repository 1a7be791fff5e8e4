#include "call/reply.h"

#include <inttypes.h>

#include "call/earlier.h"
#include "call/output_rules.h"
#include "call/streaming.h"
#include "output/sizes.h"

static void take_captures(Call *call)
{
    Reply *reply = &call->result->reply;
    for (size_t i = 0; i < COUNT(call->captures); i++) {
        buffer_move(&reply->sent.backlogs[i], &call->captures[i].due);
        reply->doubts += call->captures[i].scrub.doubts;
    }
    reply->sent.failure = call->captures[0].failure;
    if ((reply->is_gathered = gathers_output(call)))
        streaming_end(call);
    if (!call->admission.tool->repeats.idempotency_key.count &&
        (reply->sent.has_begun || reply->is_partial))
        call->admission.repeats.own.key = NULL; /* what is not whole is not cached */
}

/* It may have been other data, and only the reader can tell. */
static void note_doubtful_markers(Result *result)
{
    if (result->reply.doubts)
        error_add(&result->outcome,
                  "In %" PRIu64 " place%s, " REDACTED " stands for part of a longer text that was "
                  "the same as a secret or a redacted argument",
                  result->reply.doubts, result->reply.doubts == 1 ? "" : "s");
}

void shape_reply(Call *call)
{
    Result *result = call->result;
    const Admission *admission = &call->admission;
    if (admission->repeats.earlier.key && !call->request->only_checks)
        result->original_id = arena_copy(&result->arena, admission->repeats.earlier.reach_id);
    if (result->has_executed) {
        take_captures(call);
    } else if (admission->repeats.answered && admission->charges.is_charged) {
        ReplyRules rules = reply_rules_of(call);
        take_earlier_reply(result, &rules, &admission->repeats, admission->scope.withheld);
    }
    if (!admission->tool ||
        !view_line(&admission->tool->output.view)) /* it would tell of removed fields */
        note_doubtful_markers(result);
}

void finish_reply(Call *call)
{
    ReplyRules rules = reply_rules_of(call);
    cut_for_session(call->result, &rules, &call->store, &call->admission.who.session);
}
