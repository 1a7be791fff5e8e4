#include "policy/gates/builtins.h"

#include "policy/gates/access.h"

#define LONGEST_ARGUMENTS (16 * KIB)

const char *const BUILTIN_NAMES[] = {
    [BUILTIN_REQUEST_ACCESS] = "reach_request_access",
    [BUILTIN_NEXT_STAGE] = "reach_next_stage",
    [BUILTIN_DELEGATE] = "reach_delegate",
    [BUILTIN_CALL_STATUS] = "reach_call_status",
};

/* A manifest, so that they are listed and checked as any tool is. */
static const char DEFINITIONS[] =
    "reach:\n"
    "  tools:\n"
    "    - name: reach_request_access\n"
    "      side_effect: true\n"
    "      description: Asks for one tool or data source that this session lacks. It is granted\n"
    "        at once, or waits for a person. Give either `tool` or `source`.\n"
    "      input_schema:\n"
    "        type: object\n"
    "        additionalProperties: false\n"
    "        required: [reason, risk]\n"
    "        properties:\n"
    "          tool: {type: string}\n"
    "          source: {type: string}\n"
    "          reason: {type: string, description: Why the task needs it. A person reads this.}\n"
    "          risk: {type: string, enum: [low, medium, high], description: Your own estimate.}\n"
    "    - name: reach_next_stage\n"
    "      side_effect: true\n"
    "      description: Moves the task on to its next stage, which has other tools. Call it once\n"
    "        the work of this stage is done. You cannot go back.\n"
    "      input_schema:\n"
    "        type: object\n"
    "        additionalProperties: false\n"
    "        properties:\n"
    "          reason: {type: string, description: What this stage has achieved.}\n"
    "    - name: reach_delegate\n"
    "      side_effect: true\n"
    "      description: Makes a token that lets a sub-agent do part of what you may do. Ask for\n"
    "        no more than its task needs, and give the token to that sub-agent alone.\n"
    "      input_schema:\n"
    "        type: object\n"
    "        additionalProperties: false\n"
    "        required: [tools]\n"
    "        properties:\n"
    "          tools: {type: array, minItems: 1, items: {type: string}}\n"
    "          sources: {type: array, minItems: 1, items: {type: string},\n"
    "            description: Only these data sources.}\n"
    "          arguments: {type: object,\n"
    "            additionalProperties: {type: array, minItems: 1, items: {type: string}},\n"
    "            description: The only values that each of these arguments may have.}\n"
    "          calls: {type: integer, minimum: 1, maximum: 1000000,\n"
    "            description: The most calls.}\n"
    "          ttl_s: {type: integer, minimum: 1, maximum: 3600,\n"
    "            description: Its lifetime in seconds. The default is an hour.}\n"
    "    - name: reach_call_status\n"
    "      description: Tells whether a person has decided on a call or a request of yours that\n"
    "        was pending_approval. Give either `approval_id` or `reach_id`.\n"
    "      input_schema:\n"
    "        type: object\n"
    "        additionalProperties: false\n"
    "        properties:\n"
    "          approval_id: {type: string}\n"
    "          reach_id: {type: string}\n"
    "          wait_s: {type: integer, minimum: 0, maximum: 300,\n"
    "            description: Waits up to this many seconds for the decision.}\n";

static const Tool *definition_of(Builtin builtin)
{
    static Manifest own;
    if (!own.path && !manifest_parse(&own, "/", DEFINITIONS, sizeof DEFINITIONS - 1, &(Error){0}))
        abort();
    return manifest_tool(&own, BUILTIN_NAMES[builtin]);
}

static bool has_access_to_give(const Manifest *manifest)
{
    for_each(agent, manifest->agents)
        if (agent->may_request.count)
            return true;
    return manifest->stages.count;
}

static bool has_approvals(const Manifest *manifest)
{
    bool has = manifest->risk.threshold.line || manifest->sequence_rules.count;
    for_each(tool, manifest->tools)
        has |= tool->gates.require_approval.value || tool->level.value == LEVEL_ADMIN;
    for_each(source, manifest->sources)
        has |= source->untrusted.value != 0;
    for_each(agent, manifest->agents)
        for_each(rule, agent->allow)
            has |= rule->require_approval.value != 0;
    return has;
}

static bool is_in_use(const Manifest *manifest, Builtin builtin)
{
    Choice choice = manifest->session.builtins[builtin];
    if ((choice.line && !choice.value) || manifest_tool(manifest, BUILTIN_NAMES[builtin]))
        return false;
    switch (builtin) {
    case BUILTIN_REQUEST_ACCESS:
        return has_access_to_give(manifest);
    case BUILTIN_NEXT_STAGE:
        return manifest->stages.count;
    case BUILTIN_CALL_STATUS:
        return has_approvals(manifest) || is_in_use(manifest, BUILTIN_REQUEST_ACCESS);
    default:
        return choice.value;
    }
}

Builtin builtin_named(const Manifest *manifest, const char *name)
{
    for (Builtin builtin = 0; builtin < BUILTIN_COUNT; builtin++)
        if (equal(BUILTIN_NAMES[builtin], name) && is_in_use(manifest, builtin))
            return builtin;
    return BUILTIN_COUNT;
}

static bool may_change_session(const Principal *who, const char *name, Error *error)
{
    if (!who->session.id)
        return fail(error, REASON_USAGE, "%s acts on a session; name one with --session", name);
    return !who->chain.count || !json_object_get(who->chain.items[0].scope, "tools") ||
           fail(error, REASON_POLICY_DENIED,
                "the token is for some tools only, and cannot change its issuer's session; tell "
                "the issuer what you need");
}

static bool is_open(const Admission *admission, Builtin builtin, Error *error)
{
    const Manifest *manifest = admission->input.manifest;
    const Principal *who = &admission->who;
    if (!gate_agent_is_known(&admission->input, who, error))
        return false;
    if (builtin != BUILTIN_REQUEST_ACCESS && builtin != BUILTIN_NEXT_STAGE)
        return true;
    if (!may_change_session(who, BUILTIN_NAMES[builtin], error))
        return false;
    const Stage *stage = stage_of(manifest, &who->session);
    return builtin != BUILTIN_NEXT_STAGE ||
           stage != &manifest->stages.items[manifest->stages.count - 1] ||
           fail_at(error, REASON_POLICY_DENIED, stage->line,
                   "%s is the last stage; finish the task with the tools that you have",
                   stage->name.text);
}

/* What they are given is stored, and handled as C strings. */
static bool are_storable(const json_t *arguments, Error *error)
{
    SCOPED_MEMORY char *text = json_line(arguments);
    return (strlen(text) <= LONGEST_ARGUMENTS && !strstr(text, "\\u0000")) ||
           fail(error, REASON_USAGE,
                "the arguments hold a NUL, or are larger than the limit of 16 KiB; send less, as "
                "plain text");
}

bool builtin_admits(const Admission *admission, Builtin builtin, Error *error)
{
    json_t *arguments = admission->arguments.given;
    if (!is_open(admission, builtin, error) || !are_storable(arguments, error))
        return false;
    if (schema_accepts(&definition_of(builtin)->input_schema, arguments, admission->redaction.keys,
                       error))
        return true;
    error->line = 0; /* which is none of the user's manifest */
    return false;
}

AvailableTools builtins_available(const Admission *admission)
{
    Arena *arena = admission->input.arena;
    AvailableTools tools = {0};
    for (Builtin builtin = 0; builtin < BUILTIN_COUNT; builtin++) {
        if (!is_in_use(admission->input.manifest, builtin) ||
            !is_open(admission, builtin, &(Error){0}))
            continue;
        const char *offer = builtin == BUILTIN_REQUEST_ACCESS ? access_on_offer(admission) : "";
        if (!offer)
            continue;
        Tool *tool = arena_alloc(arena, sizeof *tool);
        *tool = *definition_of(builtin);
        if (*offer)
            tool->description.text =
                arena_format(arena, "%s You may ask for %s.", tool->description.text, offer);
        list_add(arena, &tools, (AvailableTool){tool, .is_builtin = true});
    }
    return tools;
}
