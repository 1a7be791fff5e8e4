#include "policy/manifest/model.h"

#include "base/path.h"
#include "base/strings.h"

#define DEFINE_FINDER(Type, function, list)                                                        \
    const Type *function(const Manifest *manifest, const char *name)                               \
    {                                                                                              \
        for_each(record, manifest->list)                                                           \
            if (record->name.text && equal(record->name.text, name))                               \
                return record;                                                                     \
        return NULL;                                                                               \
    }

DEFINE_FINDER(Tool, manifest_tool, tools)
DEFINE_FINDER(Source, manifest_source, sources)
DEFINE_FINDER(McpServer, manifest_server, servers)
DEFINE_FINDER(Agent, manifest_agent, agents)
DEFINE_FINDER(Stage, manifest_stage, stages)

bool tool_is_harmless(const Tool *tool)
{
    return !tool->side_effect.value && tool->level.value != LEVEL_ADMIN;
}

static const Limits DEFAULT_LIMITS[LEVEL_COUNT] = {
    /* memory, processes, thousandths of a CPU, milliseconds, scratch */
    [LEVEL_READ] = {{512 * MIB}, {128}, {2000}, {30000}, {256 * MIB}},
    [LEVEL_WRITE] = {{1 * GIB}, {256}, {2000}, {60000}, {512 * MIB}},
    [LEVEL_ADMIN] = {{2 * GIB}, {512}, {4000}, {300000}, {1 * GIB}},
};

Level tool_request_level(const Tool *tool)
{
    return tool->side_effect.value ? (Level)tool->level.value : LEVEL_READ;
}

static bool are_guarded(Endpoints endpoints)
{
    for_each(endpoint, endpoints)
        if (!service_is_guarded(&endpoint->service))
            return false;
    return true;
}

bool tool_is_guarded(const Manifest *manifest, const Tool *tool)
{
    for_each(name, tool->sources)
        if (!are_guarded(manifest_source(manifest, name->text)->endpoints))
            return false;
    for_each(promise, tool->sandbox.allow_missing)
        if (promise->value == PROMISE_REQUESTS)
            return false;
    return are_guarded(tool->sandbox.network);
}

const Secret *source_password(const Source *source, Scheme scheme)
{
    for_each(secret, source->secrets)
        if (source->secrets.count == 1 ||
            equal(secret->name, scheme == SCHEME_POSTGRES ? "PGPASSWORD" : "REDISCLI_AUTH"))
            return secret;
    return NULL;
}

Limits tool_limits(const Tool *tool)
{
    const Limits *standard = &DEFAULT_LIMITS[tool->level.value];
    Limits limits = tool->sandbox.limits;
    amount_default(&limits.memory, standard->memory.value);
    amount_default(&limits.processes, standard->processes.value);
    amount_default(&limits.cpu, standard->cpu.value);
    amount_default(&limits.timeout, standard->timeout.value);
    amount_default(&limits.scratch, standard->scratch.value);
    return limits;
}

const char *manifest_rule(Arena *arena, const Manifest *manifest, int line)
{
    return line ? arena_format(arena, "%s:%d", path_name(manifest->path), line) : NULL;
}

bool rule_names_tool(const AgentRule *rule, const Tool *tool)
{
    for_each(group, tool->groups)
        if (texts_contain(rule->groups, group->text))
            return true;
    return texts_contain(rule->tools, tool->name.text);
}
