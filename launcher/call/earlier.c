#include "call/earlier.h"

#include "output/apply.h"
#include "output/sizes.h"
#include "policy/gates/binding.h"
#include "policy/gates/gate.h"

static const char *view_digest(Arena *arena, const ReplyRules *rules)
{
    const View *view = &rules->tool->view;
    SCOPED_JSON json_t *terms = json_pack("[b b o]", rules->masks_fully, view->fields.line,
                                          json_names(texts_strings(arena, view->fields)));
    for_each(mask, view->masks)
        json_array_append_new(terms, json_pack("[s i]", mask->field.text, mask->kind.value));
    return binding_digest(arena, terms);
}

StoredResult keep_reply(Result *result, const ReplyRules *rules, const Admission *admission)
{
    const Error *outcome = &result->outcome;
    StoredResult kept = reply_keep(&result->reply, admission->input.store);
    json_t *sources = json_object();
    for_each(source, admission->input.manifest->sources)
        if (can_read_source(admission, source))
            json_object_set_new(sources, source->name.text, json_null());
    json_object_update_new(
        kept.facts, json_pack("{ss so ss*}", "view", view_digest(&result->arena, rules), "sources",
                              sources, "reason", outcome->reason ? error_name(outcome) : NULL));
    if (json_object_get(result->reply.withheld, "withheld_stdout"))
        json_object_set_new(kept.facts, "withheld", json_true());
    return kept;
}

/* This call may be in another stage, or have a narrower token. */
static const WithheldSource *withheld_since(const json_t *facts, WithheldSources now)
{
    const json_t *sources = json_object_get(facts, "sources");
    for_each(withholding, now)
        if (json_object_get(sources, withholding->source->name.text))
            return withholding;
    return NULL;
}

/* A caller of plain output has only the exit status to tell it from an empty one. */
static void note_missing_output(Result *result, const ReplyRules *rules)
{
    if (rules->is_plain && !result_exit_status(result))
        result->outcome.reason = REASON_OUTPUT_MISMATCH;
}

static void hold_to_present_view(Result *result, const ReplyRules *rules, const json_t *facts)
{
    Reply *reply = &result->reply;
    if (!view_line(&rules->tool->view) ||
        equal(json_text_at(facts, "view"), view_digest(&result->arena, rules)))
        return;
    body_free(&reply->errors);
    if (reply->output.form != FORM_TEXT) {
        json_object_clear(reply->returned);
        apply_view(reply, rules);
        return;
    }
    body_free(&reply->output);
    error_add(
        &result->outcome,
        "The first call's output does not go back, since it is not JSON and a view now holds");
    note_missing_output(result, rules);
}

void take_earlier_reply(Result *result, const ReplyRules *rules, const Repeats *repeats,
                        WithheldSources withheld_sources)
{
    const json_t *facts = repeats->earlier.kept.facts;
    const WithheldSource *withheld = withheld_since(facts, withheld_sources);
    const char *reason = json_string_at(facts, "reason");
    Error *outcome = &result->outcome;
    snprintf(outcome->name, sizeof outcome->name, "%s", repeats->answered);
    reply_restore(&result->reply, withheld ? &(StoredResult){0} : &repeats->earlier.kept);
    if (repeats->earlier.state == REPEAT_SETTLED)
        error_add(outcome, "A person has settled the first call, whose output is lost");
    if (reason)
        error_add(outcome, "The first call exited 0, but ended as %s", reason);
    if (withheld)
        error_add(outcome, "The first call's output does not go back, since %s withholds %s",
                  withheld->by, withheld->source->name.text);
    if (withheld || json_flag_at(facts, "withheld"))
        note_missing_output(result, rules);
    hold_to_present_view(result, rules, facts);
    cut_for_tool(result, rules);
}
