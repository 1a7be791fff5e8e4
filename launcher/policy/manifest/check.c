/* The checks of each tool and data source, and the order of all the checks. */
#include "policy/manifest/checks.h"
#include "policy/manifest/lock.h"
#include "policy/manifest/places.h"
#include "policy/manifest/words.h"

#define FIRST_LINE(list) ((list).count ? (list).items[0].line : 0)

static void raise_level(Problems *problems, Tool *tool, const char *name)
{
    tool->side_effect.value = true;
    if (!tool->level.line)
        tool->level = (Choice){LEVEL_WRITE, tool->side_effect.line};
    else if (tool->level.value == LEVEL_READ)
        problem_add(problems, tool->side_effect.line,
                    "%s is a read tool but has `side_effect: write`; either declare "
                    "`permission_level: write`, or `side_effect: true` if it changes no data",
                    name);
}

static void fill_defaults(Tool *tool)
{
    if (!tool->side_effect.line)
        tool->side_effect.value = tool->level.value != LEVEL_READ;
    if (!tool->gates.require_approval.line)
        tool->gates.require_approval.value = !tool_is_harmless(tool);
    if (!tool->sandbox.system_programs.line)
        tool->sandbox.system_programs.value = true;
}

static void check_level(Problems *problems, const Tool *tool, const char *name)
{
    const SandboxSettings *sandbox = &tool->sandbox;
    if (tool->level.value == LEVEL_READ && sandbox->write.count)
        problem_add(problems, FIRST_LINE(sandbox->write),
                    "%s is a read tool but has `sandbox.write`; either declare `permission_level: "
                    "write`, or remove `sandbox.write` and let it write to $TMPDIR",
                    name);
    if (tool->level.value == LEVEL_ADMIN)
        return;
    const struct {
        const char *key;
        int line;
    } privileges[] = {{"capabilities", FIRST_LINE(sandbox->capabilities)},
                      {"syscalls", FIRST_LINE(sandbox->syscalls)}};
    for (size_t i = 0; i < COUNT(privileges); i++)
        if (privileges[i].line)
            problem_add(problems, privileges[i].line,
                        "%s is a %s tool but has `sandbox.%s`; either declare `permission_level: "
                        "admin`, or remove that key",
                        name, word_name(LEVEL_WORDS, tool->level.value), privileges[i].key);
}

static void check_side_effect(Problems *problems, const Tool *tool, const char *name)
{
    const SandboxSettings *sandbox = &tool->sandbox;
    if (tool->side_effect.value)
        return;
    const struct {
        const char *key;
        int line;
        const char *instead;
    } effects[] = {
        {"write", tool->level.value == LEVEL_READ ? 0 : FIRST_LINE(sandbox->write),
         "remove `sandbox.write` and let it write to $TMPDIR"},
        {"network", FIRST_LINE(sandbox->network),
         "name a service that it only queries as a data source, with `endpoints` under "
         "`reach.data`, and give the tool that `source`"},
        {"listen", FIRST_LINE(sandbox->listen), "remove `sandbox.listen`"},
    };
    for (size_t i = 0; i < COUNT(effects); i++)
        if (effects[i].line)
            problem_add(problems, effects[i].line,
                        "%s has `side_effect: false`%s but has `sandbox.%s`; either declare "
                        "`side_effect: true`, or %s",
                        name, tool->side_effect.line ? "" : " by default", effects[i].key,
                        effects[i].instead);
}

static void check_tool(Manifest *manifest, const DeclaredNames *known, Tool *tool)
{
    const char *name = tool->name.text ? tool->name.text : "this tool";
    bool is_sought = tool->name.text && !manifest->problems.overflowed;
    const Tool *first = is_sought ? manifest_tool(manifest, name) : tool;
    check_unique(manifest, "tool", tool->line, tool->name, first == tool ? 0 : first->line);
    check_names(manifest, tool->sources, &known->sources);

    /* A mistyped level would make every rule below complain of the wrong thing. */
    if (tool->level.value == CHOICE_INVALID || tool->side_effect.value == CHOICE_INVALID)
        return;
    if (tool->side_effect.value == SIDE_EFFECT_WRITE)
        raise_level(&manifest->problems, tool, name);
    fill_defaults(tool);
    adopt_server(manifest, &known->servers, tool);
    check_places(manifest, tool);
    check_level(&manifest->problems, tool, name);
    check_side_effect(&manifest->problems, tool, name);
}

static DeclaredNames gather_names(Manifest *manifest)
{
    DeclaredNames known = {{"data source", "`reach.data`"},
                           {"tool", "`reach.tools`"},
                           {"tool group", "a tool's `group`"},
                           {"server", "`reach.servers`"}};
    for_each(server, manifest->servers)
        if (server->name.text)
            list_add(&manifest->arena, &known.servers.names, server->name);
    for_each(source, manifest->sources)
        if (source->name.text)
            list_add(&manifest->arena, &known.sources.names, source->name);
    for_each(tool, manifest->tools) {
        if (tool->name.text)
            list_add(&manifest->arena, &known.tools.names, tool->name);
        for_each(group, tool->groups)
            list_add(&manifest->arena, &known.groups.names, *group);
    }
    return known;
}

void check_manifest(Manifest *manifest)
{
    DeclaredNames known = gather_names(manifest);
    if (!manifest->refused_reads.line)
        manifest->refused_reads.value = true;
    for_each(source, manifest->sources) {
        const Source *first =
            source->name.text ? manifest_source(manifest, source->name.text) : source;
        check_unique(manifest, "data source", source->line, source->name,
                     first == source ? 0 : first->line);
    }
    for_each(server, manifest->servers)
        check_server(manifest, &known, server);
    for_each(tool, manifest->tools)
        check_tool(manifest, &known, tool);
    for_each(server, manifest->servers)
        share_server(manifest, server);
    lock_apply(manifest);
    check_rules(manifest, &known);
    check_requests(manifest);
    check_data(manifest);
    check_audit(manifest, &known);
    if (!manifest->tools.count && !manifest->servers.count && !manifest->problems.list.count)
        problem_add(&manifest->problems, 1,
                    "no tool is declared; list them under `reach.tools`, as `reach init` shows");
}
