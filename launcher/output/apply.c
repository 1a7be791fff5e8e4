#include "output/apply.h"

#include "output/conform.h"
#include "output/filter.h"
#include "output/redact.h"
#include "output/sizes.h"

static bool is_json(const Body *output, const ReplyRules *rules, Error *error)
{
    return output->form != FORM_TEXT ||
           fail_at(error, REASON_OUTPUT_MISMATCH,
                   view_line(&rules->tool->view) ?: rules->tool->output_schema.line,
                   "the output must be one JSON value or JSON Lines, but %s, at byte %zu",
                   output->json_error, output->json_error_offset);
}

void apply_view(Reply *reply, const ReplyRules *rules)
{
    reply->removed = reply->removed ?: json_object();
    reply->returned = reply->returned ?: json_object();
    Filter filter = {
        &rules->tool->view, rules->masks_fully,
        rules->mask_key,    cuts_to_payload(rules) ? rules->tool->payload.value : UINT64_MAX,
        reply->removed,     reply->returned};
    reply->total_bytes = less(reply->total_bytes, reply->output.text.size);
    reply->total_rows = less(reply->total_rows, reply->output.rows);
    reply->total_bytes += filter_apply(&filter, &reply->output);
    reply->total_rows += reply->output.rows;
}

/* A tool that has failed keeps its own status, whatever it has printed. */
static void apply_schema_and_view(Result *result, const ReplyRules *rules)
{
    Reply *reply = &result->reply;
    bool has_view = view_line(&rules->tool->view);
    bool has_failed = result_exit_status(result) != 0;
    bool has_printed = reply->output.text.size || (has_view && reply->errors.text.size);
    Error fault = {0};
    if (has_view)
        reply_withhold(reply, &reply->errors, "withheld_stderr");
    if (!(has_view && has_failed) && is_json(&reply->output, rules, &fault) &&
        (!rules->tool->output_schema.root ||
         body_conforms(&reply->output, &rules->tool->output_schema, &fault))) {
        if (has_view)
            apply_view(reply, rules);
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

static void classify(Reply *reply, const ReplyRules *rules, bool is_text)
{
    Body *output = &reply->output;
    output->json_error = "it is not JSON";
    if (is_text)
        body_recount(output);
    else
        body_classify(output);
    if (rules->has_secrets && !reply->sent.is_mid_line)
        body_quote_markers(output);
    if (reply->is_one_of_several && output->form >= FORM_LIST) {
        output->form = FORM_LINES;
        body_recount(output);
    }
    body_recount(&reply->errors);
    reply->total_rows += reply_new_rows(reply);
    reply->total_bytes += output->text.size;
}

void apply_rules(Result *result, const ReplyRules *rules, bool is_text)
{
    Reply *reply = &result->reply;
    classify(reply, rules, is_text);
    if (output_is_filtered(rules->tool))
        apply_schema_and_view(result, rules);
    if (reply->lacks_rows) /* nothing follows a gap */
        body_free(&reply->output);
    cut_for_tool(result, rules);
    if (rules->redactor) {
        reply_redact(reply, rules->redactor);
        cut_for_tool(result, rules); /* the marker may be longer than the value */
    }
}
