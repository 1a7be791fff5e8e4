/* From what the tool has printed to what its rules let go back. */
#include <inttypes.h>

#include "call/flow.h"
#include "output/conform.h"
#include "output/filter.h"
#include "output/redact.h"

bool gathers_output(const Call *call)
{
    const Tool *tool = call->admission.tool;
    return call->route->captures_output || view_line(&tool->output.view) ||
           tool->output.output_schema.root || tool->repeats.retry.line ||
           call->admission.repeats.own.key || has_size_limit(call);
}

static bool is_json(const Body *output, const Tool *tool, Error *error)
{
    return output->form != FORM_TEXT ||
           fail_at(error, REASON_OUTPUT_MISMATCH,
                   view_line(&tool->output.view) ?: tool->output.output_schema.line,
                   "the output must be one JSON value or JSON Lines, but %s, at byte %zu",
                   output->flaw, output->flaw_offset);
}

void apply_view(Call *call)
{
    const Admission *admission = &call->admission;
    const Tool *tool = admission->tool;
    Reply *reply = &call->result->reply;
    reply->removed = reply->removed ?: json_object();
    reply->returned = reply->returned ?: json_object();
    Filter filter = {&tool->output.view,
                     admission->history.masks_fully,
                     admission->charges.mask_key,
                     cuts_to_payload(call) ? tool->output.payload.value : UINT64_MAX,
                     reply->removed,
                     reply->returned};
    reply->total_bytes = less(reply->total_bytes, reply->output.text.size);
    reply->total_rows = less(reply->total_rows, reply->output.rows);
    reply->total_bytes += filter_apply(&filter, &reply->output);
    reply->total_rows += reply->output.rows;
}

/* A tool that has failed keeps its own status, whatever it has printed. */
static void hold_to_rules(Call *call)
{
    Result *result = call->result;
    Reply *reply = &result->reply;
    const Tool *tool = call->admission.tool;
    bool has_view = view_line(&tool->output.view);
    bool has_failed = result_exit_status(result) != 0;
    bool has_printed = reply->output.text.size || (has_view && reply->errors.text.size);
    Error fault = {0};
    if (has_view)
        reply_withhold(reply, &reply->errors, "withheld_stderr");
    if (!(has_view && has_failed) && is_json(&reply->output, tool, &fault) &&
        (!tool->output.output_schema.root ||
         body_conforms(&reply->output, &tool->output.output_schema, &fault))) {
        if (has_view)
            apply_view(call);
        return;
    }
    reply_withhold(reply, &reply->output, "withheld_stdout");
    reply->is_partial = false;
    if (!has_failed) {
        result->outcome = fault;
        result->rule = NULL;
    }
    if (has_printed)
        error_add(&result->outcome, "%s; give the user the Reach ID",
                  has_failed                 ? "What the failed tool printed is withheld"
                  : reply->sent.output_bytes ? "The rest of it is withheld"
                                             : "All of it is withheld");
}

static void survey(Call *call, bool is_text)
{
    Reply *reply = &call->result->reply;
    Body *output = &reply->output;
    output->flaw = "it is not JSON";
    if (is_text)
        body_recount(output);
    else
        body_survey(output);
    if (call->secrets.count && !reply->sent.is_mid_line)
        body_quote_markers(output);
    if (reply->is_one_of_several && output->form >= FORM_LIST) {
        output->form = FORM_LINES;
        body_recount(output);
    }
    body_recount(&reply->errors);
    reply->total_rows += reply_new_rows(reply);
    reply->total_bytes += output->text.size;
}

void apply_rules(Call *call, bool is_text)
{
    Reply *reply = &call->result->reply;
    const Tool *tool = call->admission.tool;
    survey(call, is_text);
    if (view_line(&tool->output.view) || tool->output.output_schema.root)
        hold_to_rules(call);
    if (reply->lacks_rows) /* nothing follows a gap */
        body_free(&reply->output);
    cut_for_tool(call);
    if (call->admission.redaction.redacts_output) {
        reply_redact(reply, &call->admission.redaction.scrubber);
        cut_for_tool(call); /* the marker may be longer than the value */
    }
}

static void take_captures(Call *call)
{
    Reply *reply = &call->result->reply;
    for (size_t i = 0; i < COUNT(call->captures); i++) {
        buffer_move(&reply->sent.backlogs[i], &call->captures[i].due);
        reply->doubts += call->captures[i].scrub.doubts;
    }
    reply->sent.failure = call->captures[0].failure;
    if ((reply->is_gathered = gathers_output(call)))
        flow_end(call);
    if (!call->admission.tool->repeats.idempotency_key.count &&
        (reply->sent.has_begun || reply->is_partial))
        call->admission.repeats.own.key = NULL; /* what is not whole is not cached */
}

/* It may have been other data, and only the reader can tell. */
static void own_up_to_doubts(Result *result)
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
    if (result->has_executed)
        take_captures(call);
    else if (admission->repeats.answered && admission->charges.is_charged)
        take_earlier_reply(call);
    if (!admission->tool ||
        !view_line(&admission->tool->output.view)) /* it would tell of removed fields */
        own_up_to_doubts(result);
}
