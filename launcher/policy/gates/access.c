#include "policy/gates/access.h"

#include "policy/gates/gate.h"

enum {
    MOST_NAMED = 100
};

/* The gates themselves say what a grant is worth, so that none is given in vain. */
static Admission with_every_grant(const Admission *admission)
{
    const GateInput *input = &admission->input;
    Admission granted = *admission;
    Session *session = &granted.who.session;
    const char *agent = granted.who.names.agent;
    session->notes = store_keep(input->store, json_deep_copy(session->notes) ?: json_object());
    for_each(tool, input->manifest->tools) {
        session_note(session, NOTE_GRANTED_TOOLS, tool->name.text, +1);
        if (agent)
            session_note(session, NOTE_AGENT_GRANTS,
                         agent_grant_name(input->arena, tool->name.text, agent), +1);
    }
    return granted;
}

static bool has_tool(const Admission *admission, const Tool *tool)
{
    return gates_offer(admission, &(AvailableTool){tool}, &(Error){0});
}

bool access_would_help(const Admission *admission, const Tool *tool)
{
    Admission granted = with_every_grant(admission);
    return !has_tool(admission, tool) && has_tool(&granted, tool);
}

static bool stage_withholds(const Admission *admission, const char *source)
{
    const Session *session = &admission->who.session;
    return stage_withholds_source(stage_of(admission->input.manifest, session), session, source);
}

static const char *add_names(Arena *arena, const char *text, const char *kind, Texts names)
{
    if (!names.count)
        return text;
    if (names.count > MOST_NAMED) {
        names.items[MOST_NAMED].text = "...";
        names.count = MOST_NAMED + 1;
    }
    return arena_join(arena, text, " and ",
                      arena_format(arena, "the %s%s %s", kind, names.count > 1 ? "s" : "",
                                   texts_join(arena, names)));
}

const char *access_on_offer(const Admission *admission)
{
    Arena *arena = admission->input.arena;
    Admission granted = with_every_grant(admission);
    AvailableTools within_reach = gates_available_tools(&granted, &(Error){0});
    Texts tools = {0};
    Texts sources = {0};
    for_each(entry, within_reach)
        if (!has_tool(admission, entry->tool))
            list_add(arena, &tools, entry->tool->name);
    for_each(source, admission->input.manifest->sources)
        if (stage_withholds(admission, source->name.text) &&
            token_has_source(admission->who.chain, source->name.text))
            list_add(arena, &sources, source->name);
    const char *offer = add_names(arena, add_names(arena, "", "tool", tools), "source", sources);
    return *offer ? offer : NULL;
}

static bool refuse(const Admission *admission, const Extension *extension, Error *error)
{
    const char *offer = access_on_offer(admission);
    return fail(error, REASON_POLICY_DENIED, "the %s `%.200s` cannot be granted to you; %s%s",
                extension->kind, extension->name, offer ? "you may ask for " : "do without it",
                offer ?: "");
}

bool access_read_request(const Admission *admission, Extension *extension, bool *has_it,
                         Error *error)
{
    GateInput input = admission->input;
    const json_t *arguments = admission->arguments.given;
    const char *name = json_string_at(arguments, "tool");
    const char *source = json_string_at(arguments, "source");
    const Principal *who = &admission->who;
    *extension =
        (Extension){name ? "tool" : "source",
                    name ?: source,
                    json_text_at(arguments, "reason"),
                    .caller = input.caller,
                    .names = &who->names,
                    .reach_id = input.reach_id,
                    .tier = (Tier)word_find(TIER_WORDS, json_text_at(arguments, "risk"))->value};
    if (!name == !source)
        return fail(error, REASON_USAGE, "give either `tool` or `source`, and not both");
    if (!check_stored_text("`reason`", extension->reason, error))
        return false;
    if (source) {
        *has_it = !stage_withholds(admission, source);
        return (manifest_source(input.manifest, source) && token_has_source(who->chain, source)) ||
               refuse(admission, extension, error);
    }
    const Tool *tool = manifest_tool(input.manifest, name);
    *has_it = tool && has_tool(admission, tool);
    if (!*has_it && (!tool || !access_would_help(admission, tool)))
        return refuse(admission, extension, error);
    input.log = NULL;
    extension->lifts_rules = !gate_agent(&input, tool, who, NULL, &(Allowances){0}, &(Error){0});
    return true;
}
