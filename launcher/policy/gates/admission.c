#include "policy/gates/admission.h"

#include "policy/gates/secret_names.h"
#include "state/locks.h"

Admission admission_begin(GateInput input)
{
    input.log = arena_alloc(input.arena, sizeof *input.log);
    *input.log = (GateLog){0};
    return (Admission){input, .who.names = input.request->names};
}

/* A caller's command may hold a redacted value, or have a secret as an option's value. */
Strings admission_shown_command(const Admission *admission, const Plan *plan)
{
    Strings command = plan ? plan->shown_argv : admission->input.request->command;
    if (!admission->input.request->command.count)
        return command;
    return scrub_strings(
        &admission->redaction.unrecorded, admission->input.arena,
        without_secret_options(admission->input.arena, admission->input.manifest, command));
}

void admission_free(Admission *admission)
{
    json_decref(admission->arguments.given);
    json_decref(admission->arguments.complete);
    json_decref(admission->arguments.exact);
    json_decref(admission->redaction.shown_arguments);
    if (admission->input.store)
        locks_release(admission->input.store);
    *admission = (Admission){0};
}

static Strings sources_of(const Admission *admission)
{
    Strings names = {0};
    for_each(source, admission->tool->output.shown_sources)
        if (!withheld_source(admission->scope.withheld, source->text))
            list_add(admission->input.arena, &names, source->text);
    return names;
}

static json_t *citations_json(const Admission *admission)
{
    json_t *gates = json_object();
    for_each(citation, admission->input.log->citations) {
        if (equal(citation->gate, admission->input.log->refused_by ?: ""))
            continue;
        if (!json_object_get(gates, citation->gate))
            json_object_set_new(gates, citation->gate, json_array());
        json_array_append_new(json_object_get(gates, citation->gate), json_integer(citation->line));
    }
    return gates;
}

json_t *admission_json(const Admission *admission)
{
    json_t *object = json_pack("{ss* ss*}", "gate", admission->input.log->refused_by, "stage",
                               admission->scope.stage ? admission->scope.stage->name.text : NULL);
    if (admission->input.log->citations.count)
        json_object_set_new(object, "gates", citations_json(admission));
    for_each(table, admission->input.log->sql_tables)
        json_array_append_new(json_part(object, "sql_tables", json_array),
                              json_name(scrub_text(&admission->redaction.unrecorded,
                                                   admission->input.arena, *table)));
    if (admission->consent.risk)
        json_object_set_new(object, "risk", json_integer((json_int_t)admission->consent.risk));
    Strings sources = admission->charges.is_charged ? sources_of(admission) : (Strings){0};
    if (sources.count)
        json_object_set_new(object, "sources", json_names(sources));
    if (admission->history.masks_fully)
        json_object_set_new(
            object, "masked_in_full_by",
            json_name(manifest_rule(admission->input.arena, admission->input.manifest,
                                    admission->history.masks_fully)));
    if (admission->who.chain.count)
        json_object_set_new(object, "token_chain", chain_ids(admission->who.chain));
    if (admission->consent.approval.id)
        json_object_set_new(object, "approval_id", json_string(admission->consent.approval.id));
    json_object_update(object, admission->consent.approval.decision);
    return object;
}
