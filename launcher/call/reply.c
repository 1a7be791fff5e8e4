/* From what the tool has printed to what its rules let go back. */
#include "call/parts.h"
#include "gate/binding.h"
#include "output/conform.h"
#include "output/filter.h"

bool gathers_output(const Call *call)
{
    const Tool *tool = call->admission.tool;
    const SessionRules *session = &call->manifest.session;
    return call->request.captures_output || view_line(&tool->view) || tool->output_schema.root ||
           tool->payload.line || tool->return_limit.value || tool->retry.line ||
           call->admission.repeat.key || session->rows.value || session->bytes.value ||
           session->tokens.value;
}

static const char *view_digest(const Call *call)
{
    Arena *arena = &call->result->arena;
    const View *view = &call->admission.tool->view;
    SCOPED_JSON json_t *terms = json_pack("[b b o]", call->admission.masks_fully, view->fields.line,
                                          json_names(texts_strings(arena, view->fields)));
    for_each(mask, view->masks)
        json_array_append_new(terms, json_pack("[s i]", mask->field.text, mask->kind.value));
    return binding_digest(arena, terms);
}

Kept keep_reply(Call *call)
{
    const Error *outcome = &call->result->outcome;
    Kept kept = reply_keep(&call->result->reply, &call->store, view_digest(call));
    if (outcome->reason != REASON_OK)
        json_object_set_new(kept.facts, "reason", json_string(error_name(outcome)));
    return kept;
}

static bool is_json(const Body *output, const Tool *tool, Error *error)
{
    return output->form != FORM_TEXT ||
           fail_at(error, REASON_OUTPUT_MISMATCH,
                   view_line(&tool->view) ?: tool->output_schema.line,
                   "the output must be one JSON value or JSON Lines, but %s", output->flaw);
}

static void apply_view(Call *call)
{
    const Admission *admission = &call->admission;
    Reply *reply = &call->result->reply;
    reply->removed = reply->removed ?: json_object();
    json_decref(reply->returned);
    reply->returned = json_object();
    filter_apply(&(Filter){&admission->tool->view, admission->masks_fully, admission->mask_key,
                           reply->removed, reply->returned},
                 &reply->output);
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
    if (call->admission.scrubber.count)
        body_quote_markers(output);
    body_recount(&reply->errors);
    if (view_line(&tool->view) || tool->output_schema.root)
        hold_to_rules(call);
    reply->total_rows = output->rows;
    reply->total_bytes = output->text.size;
}

/* The view may have narrowed since. */
static void take_earlier_reply(Call *call)
{
    const Admission *admission = &call->admission;
    Result *result = call->result;
    Reply *reply = &result->reply;
    snprintf(result->outcome.name, sizeof result->outcome.name, "%s", admission->answered);
    bool is_current = equal(reply_restore(reply, &admission->earlier.kept), view_digest(call));
    const char *reason = row_text(admission->earlier.kept.facts, "reason");
    if (admission->earlier.state == REPEAT_SETTLED)
        error_add(&result->outcome, "A person has settled the first call, whose output is lost");
    if (reason)
        error_add(&result->outcome, "The first call exited 0, but ended as %s", reason);
    if (is_current || !view_line(&admission->tool->view))
        return;
    body_free(&reply->errors);
    if (reply->output.form == FORM_TEXT)
        body_free(&reply->output);
    else
        apply_view(call);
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
