#include "policy/gates/extension.h"

#include <sys/param.h>

#include "policy/gates/accounting.h"
#include "policy/gates/binding.h"
#include "policy/gates/checks.h"

#define BEYOND_RULES "beyond_agent_rules"

const Word TIER_WORDS[] = {{"low", TIER_LOW}, {"medium", TIER_MEDIUM}, {"high", TIER_HIGH}, {0}};

static Tier tier_of_tool(const Manifest *manifest, const Tool *tool)
{
    if (!tool_is_harmless(tool))
        return TIER_HIGH;
    /* A listed source must not stand for a tool of the same name. */
    if (texts_contain(manifest->auto_approved, tool->name.text) &&
        !manifest_source(manifest, tool->name.text))
        return TIER_LOW;
    for_each(name, tool->sources)
        if (manifest_source(manifest, name->text)->sensitive.value)
            return TIER_HIGH;
    return TIER_MEDIUM;
}

static Tier tier_of_source(const Manifest *manifest, const Source *source)
{
    if (texts_contain(manifest->auto_approved, source->name.text))
        return TIER_LOW;
    for_each(tool, manifest->tools)
        if (!tool_is_harmless(tool) && texts_contain(tool->sources, source->name.text))
            return TIER_HIGH;
    return source->sensitive.value ? TIER_HIGH : TIER_MEDIUM;
}

static void set_note(Session *session, NoteKind kind, const char *name, bool is_given)
{
    if (is_given)
        session_note(session, kind, name, +1);
    else
        json_object_del(session_notes(session, kind), name);
}

static void set_grant(Store *store, Session *session, const json_t *request, bool is_given)
{
    const char *tool = json_string_at(request, "tool");
    set_note(session, tool ? NOTE_GRANTED_TOOLS : NOTE_GRANTED_SOURCES,
             tool ?: json_text_at(request, "source"), is_given);
    if (tool && json_flag_at(request, BEYOND_RULES))
        set_note(session, NOTE_AGENT_GRANTS,
                 agent_grant_name(store->arena, tool, json_text_at(request, "agent")), is_given);
    session_save(store, session);
}

static Approval request_for(Store *store, const Manifest *manifest, const Session *session,
                            const Extension *extension)
{
    json_t *terms = json_pack("{ss ss ss so*}", "kind", "extension", extension->kind,
                              extension->name, "session", session->id, BEYOND_RULES,
                              extension->lifts_rules ? json_true() : NULL);
    if (extension->names)
        names_add_to(terms, extension->names, 0, BOUND_NAME_COUNT);
    json_t *notes =
        json_pack("{s[s] ss* so ss* ss*}", "why", extension->reason, "asked_by", extension->asker,
                  "manifest", json_name(manifest->file), "reach_id", extension->reach_id, "tier",
                  extension->names ? word_name(TIER_WORDS, (int)extension->tier) : NULL);
    return binding_of(store, extension->caller, terms, notes, NULL);
}

bool extension_ask(Store *store, const Manifest *manifest, Session *session, Extension extension,
                   Approval *approval, bool *has_asked, Error *error)
{
    bool is_tool = equal(extension.kind, "tool");
    Tier least = is_tool ? tier_of_tool(manifest, manifest_tool(manifest, extension.name))
                         : tier_of_source(manifest, manifest_source(manifest, extension.name));
    extension.tier = MAX(extension.tier, least);
    Approval wanted = request_for(store, manifest, session, &extension);
    Approval found = approval_by_binding(store, wanted.binding);
    /* Once a person has been asked, a lower estimate does not get an agent past them. */
    bool is_free = extension.tier == TIER_LOW && !(found.id && extension.names);
    if (is_free || (!extension.lifts_rules &&
                    session_has(session, is_tool ? NOTE_GRANTED_TOOLS : NOTE_GRANTED_SOURCES,
                                extension.name))) {
        set_grant(store, session, wanted.request, true);
        return true;
    }
    *has_asked = !found.id;
    *approval = *has_asked ? wanted : found;
    return !*has_asked || accounting_queue(store, manifest, session, approval, error);
}

void approval_decide(Store *store, Approval *approval, bool approves, json_t *decision)
{
    bool is_extension = approval_is_extension(approval);
    if (is_extension && (approves || approval->state == APPROVAL_USED)) {
        Session session = session_load(store, json_text_at(approval->request, "session"), 0);
        set_grant(store, &session, approval->request, approves);
    }
    approval->state = !approves      ? APPROVAL_DENIED
                      : is_extension ? APPROVAL_USED
                                     : APPROVAL_APPROVED;
    approval->decision = store_keep(store, decision);
    approval_save(store, approval);
}

bool approval_is_for_user(const Approval *approval)
{
    return approval->id && approval->state == APPROVAL_PENDING &&
           (!approval_is_extension(approval) ||
            equal(json_text_at(approval->request, "tier"), word_name(TIER_WORDS, TIER_MEDIUM)));
}
