/* From what the tool has printed to what its rules let go back. */
#include "call/parts.h"
#include "output/conform.h"
#include "output/filter.h"
#include "output/redact.h"

bool gathers_output(const Call *call)
{
    const Tool *tool = call->admission.tool;
    const SessionRules *session = &call->manifest.session;
    return call->request.captures_output || view_line(&tool->view) || tool->output_schema.root ||
           tool->payload.line || tool->return_limit.value || tool->retry.line ||
           call->admission.repeat.key || session->rows.value || session->bytes.value ||
           session->tokens.value;
}

static bool is_json(const Body *output, const Tool *tool, Error *error)
{
    return output->form != FORM_TEXT ||
           fail_at(error, REASON_OUTPUT_MISMATCH,
                   view_line(&tool->view) ?: tool->output_schema.line,
                   "the output must be one JSON value or JSON Lines, but %s, at byte %zu",
                   output->flaw, output->flaw_offset);
}

void apply_view(Call *call)
{
    const Admission *admission = &call->admission;
    const Tool *tool = admission->tool;
    Reply *reply = &call->result->reply;
    reply->removed = reply->removed ?: json_object();
    json_decref(reply->returned);
    reply->returned = json_object();
    Filter filter = {&tool->view,         admission->masks_fully, admission->mask_key,
                     tool->payload.value, reply->removed,         reply->returned};
    reply->total_bytes = filter_apply(&filter, &reply->output);
    reply->total_rows = reply->output.rows;
}

/* A tool that has failed keeps its own status, whatever it has printed. */
static void hold_to_rules(Call *call)
{
    Result *result = call->result;
    Reply *reply = &result->reply;
    const Tool *tool = call->admission.tool;
    bool has_view = view_line(&tool->view);
    bool has_failed = result_exit_status(result) != 0;
    bool has_printed = reply->output.text.size || (has_view && reply->errors.text.size);
    Error fault = {0};
    if (has_view)
        reply_withhold(reply, &reply->errors, "withheld_stderr");
    if (!(has_view && has_failed) && is_json(&reply->output, tool, &fault) &&
        (!tool->output_schema.root ||
         body_conforms(&reply->output, &tool->output_schema, &fault))) {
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
        error_add(&result->outcome, "%s `reach audit show %s` has the start of it",
                  has_failed ? "What the failed tool printed is withheld;"
                             : "All of it is withheld; mend the tool or the manifest.",
                  result->id.text);
}

static void take_captures(Call *call)
{
    Reply *reply = &call->result->reply;
    const Tool *tool = call->admission.tool;
    Body *output = &reply->output;
    buffer_move(&output->text, &call->captures[0].kept);
    buffer_move(&reply->errors.text, &call->captures[1].kept);
    if (!(reply->is_gathered = gathers_output(call)))
        return;
    if ((reply->is_partial = capture_overflows(&call->captures[0])))
        body_mend(output);
    body_survey(output);
    if (call->secrets.count)
        body_quote_markers(output);
    body_recount(&reply->errors);
    reply->total_rows = output->rows;
    reply->total_bytes = output->text.size;
    if (view_line(&tool->view) || tool->output_schema.root)
        hold_to_rules(call);
    cut_for_tool(call);
    if (call->admission.shown_arguments) {
        reply_redact(reply, &call->admission.scrubber);
        cut_for_tool(call); /* the marker may be longer than the value */
    }
}

void shape_reply(Call *call)
{
    Result *result = call->result;
    const Admission *admission = &call->admission;
    if (admission->earlier.key && !call->request.only_checks)
        result->original_id = arena_copy(&result->arena, admission->earlier.reach_id);
    if (result->has_executed)
        take_captures(call);
    else if (admission->answered && admission->is_charged)
        take_earlier_reply(call);
}
