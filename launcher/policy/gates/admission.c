#include "policy/gates/admission.h"

#include "policy/gates/secret_names.h"

void admission_cite(Admission *admission, int line)
{
    for_each(citation, admission->citations)
        if (citation->line == line && equal(citation->gate, admission->gate))
            return;
    if (line && admission->gate)
        list_add(admission->arena, &admission->citations, (Citation){admission->gate, line});
}

void admission_require(Admission *admission, int line, const char *why)
{
    admission_cite(admission, line);
    for_each(consent, admission->consents)
        if (consent->line == line && equal(consent->text, why))
            return;
    list_add(admission->arena, &admission->consents, (Text){why, line});
}

/* A caller's command may hold a redacted value, or have a secret as an option's value. */
Strings admission_shown_command(const Admission *admission, const Plan *plan)
{
    Strings command = plan ? plan_shown_argv(plan) : admission->request->command;
    if (!admission->request->command.count)
        return command;
    return scrub_strings(&admission->unrecorded, admission->arena,
                         without_secret_options(admission->arena, admission->manifest, command));
}

void admission_free(Admission *admission)
{
    json_decref(admission->given_arguments);
    json_decref(admission->arguments);
    json_decref(admission->exact_arguments);
    json_decref(admission->shown_arguments);
    locks_release(&admission->locks);
    *admission = (Admission){0};
}

static Strings sources_of(const Admission *admission)
{
    Strings names = {0};
    for_each(source, admission->tool->output.shown_sources)
        if (!withholding_of(admission->withheld, source->text))
            list_add(admission->arena, &names, source->text);
    return names;
}

static json_t *citations_json(const Admission *admission)
{
    json_t *gates = json_object();
    for_each(citation, admission->citations) {
        if (equal(citation->gate, admission->refused_by ?: ""))
            continue;
        if (!json_object_get(gates, citation->gate))
            json_object_set_new(gates, citation->gate, json_array());
        json_array_append_new(json_object_get(gates, citation->gate), json_integer(citation->line));
    }
    return gates;
}

json_t *admission_json(const Admission *admission)
{
    json_t *object = json_pack("{ss* ss*}", "gate", admission->refused_by, "stage",
                               admission->stage ? admission->stage->name.text : NULL);
    if (admission->citations.count)
        json_object_set_new(object, "gates", citations_json(admission));
    if (admission->risk)
        json_object_set_new(object, "risk", json_integer((json_int_t)admission->risk));
    Strings sources = admission->is_charged ? sources_of(admission) : (Strings){0};
    if (sources.count)
        json_object_set_new(object, "sources", json_names(sources));
    if (admission->masks_fully)
        json_object_set_new(object, "masked_in_full_by",
                            json_name(manifest_rule(admission->arena, admission->manifest,
                                                    admission->masks_fully)));
    if (admission->chain.count)
        json_object_set_new(object, "token_chain", chain_ids(admission->chain));
    if (admission->approval.id)
        json_object_set_new(object, "approval_id", json_string(admission->approval.id));
    json_object_update(object, admission->approval.decision);
    return object;
}
