/* Keeps a reply for later calls, and gives a later call that of an earlier one. */
#include "call/flow.h"
#include "policy/gates/binding.h"
#include "policy/gates/gate.h"

static const char *view_digest(const Call *call)
{
    Arena *arena = &call->result->arena;
    const View *view = &call->admission.tool->output.view;
    SCOPED_JSON json_t *terms =
        json_pack("[b b o]", call->admission.history.masks_fully, view->fields.line,
                  json_names(texts_strings(arena, view->fields)));
    for_each(mask, view->masks)
        json_array_append_new(terms, json_pack("[s i]", mask->field.text, mask->kind.value));
    return binding_digest(arena, terms);
}

Kept keep_reply(Call *call)
{
    const Error *outcome = &call->result->outcome;
    Kept kept = reply_keep(&call->result->reply, &call->store);
    json_t *sources = json_object();
    for_each(source, call->manifest.sources)
        if (can_read_source(&call->admission, source))
            json_object_set_new(sources, source->name.text, json_null());
    json_object_update_new(kept.facts,
                           json_pack("{ss so ss*}", "view", view_digest(call), "sources", sources,
                                     "reason", outcome->reason ? error_name(outcome) : NULL));
    if (json_object_get(call->result->reply.withheld, "withheld_stdout"))
        json_object_set_new(kept.facts, "withheld", json_true());
    return kept;
}

/* This call may be in another stage, or have a narrower token. */
static const Withholding *withheld_since(const Admission *admission)
{
    const json_t *sources = json_object_get(admission->repeats.earlier.kept.facts, "sources");
    for_each(withholding, admission->scope.withheld)
        if (json_object_get(sources, withholding->source->name.text))
            return withholding;
    return NULL;
}

/* A caller of plain output has only the exit status to tell it from an empty one. */
static void note_missing_output(Call *call)
{
    if (is_plain(call) && !result_exit_status(call->result))
        call->result->outcome.reason = REASON_OUTPUT_MISMATCH;
}

static void hold_to_present_view(Call *call)
{
    Reply *reply = &call->result->reply;
    if (!view_line(&call->admission.tool->output.view) ||
        equal(json_text_at(call->admission.repeats.earlier.kept.facts, "view"), view_digest(call)))
        return;
    body_free(&reply->errors);
    if (reply->output.form != FORM_TEXT) {
        json_object_clear(reply->returned);
        apply_view(call);
        return;
    }
    body_free(&reply->output);
    error_add(
        &call->result->outcome,
        "The first call's output does not go back, since it is not JSON and a view now holds");
    note_missing_output(call);
}

void take_earlier_reply(Call *call)
{
    const Admission *admission = &call->admission;
    const Withholding *withheld = withheld_since(admission);
    const char *reason = row_text(admission->repeats.earlier.kept.facts, "reason");
    Error *outcome = &call->result->outcome;
    snprintf(outcome->name, sizeof outcome->name, "%s", admission->repeats.answered);
    reply_restore(&call->result->reply, withheld ? &(Kept){0} : &admission->repeats.earlier.kept);
    if (admission->repeats.earlier.state == REPEAT_SETTLED)
        error_add(outcome, "A person has settled the first call, whose output is lost");
    if (reason)
        error_add(outcome, "The first call exited 0, but ended as %s", reason);
    if (withheld)
        error_add(outcome, "The first call's output does not go back, since %s withholds %s",
                  withheld->by, withheld->source->name.text);
    if (withheld ||
        json_is_true(json_object_get(admission->repeats.earlier.kept.facts, "withheld")))
        note_missing_output(call);
    hold_to_present_view(call);
    cut_for_tool(call);
}
