#include "cli/commands.h"

#include "base/text.h"
#include "state/folder.h"

int trouble(const Error *error)
{
    print_line(stderr, "reach: %s", error->message);
    return STATUS_TROUBLE;
}

void print_json(json_t *value)
{
    SCOPED_MEMORY char *line = json_line(value);
    json_decref(value);
    puts(line);
}

bool print_problems(Arena *arena, const Problems *problems, const char *path)
{
    Strings lines = problem_lines(arena, problems, path);
    for_each(line, lines)
        print_line(stderr, "%s", *line);
    return lines.count;
}

bool load_or_complain(const Arguments *arguments, Manifest *manifest)
{
    return load_path_or_complain(option_value(arguments, "manifest"), manifest);
}

bool load_path_or_complain(const char *given, Manifest *manifest)
{
    const char *path = NULL;
    Error error;
    if (manifest_locate(given, &path, &error) && manifest_load(manifest, path, &error))
        return true;
    if (!print_problems(&manifest->arena, &manifest->problems, path))
        trouble(&error);
    return false;
}

bool preview_plan(Arena *arena, PlanInput *input, const char *tool, Plan *plan, Error *error)
{
    input->id = "REACH_ID";
    input->tool = input->tool ?: manifest_tool(input->manifest, tool);
    return (input->tool || check_declared(input->manifest, "tool", tool, error)) &&
           state_folder_locate(arena, NULL, &input->state_folder, error) &&
           plan_make(plan, arena, input, error);
}

bool check_declared(const Manifest *manifest, const char *kind, const char *name, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    Texts names = {0};
    if (equal(kind, "tool"))
        for_each(tool, manifest->tools)
            list_add(&arena, &names, tool->name);
    if (equal(kind, "source"))
        for_each(source, manifest->sources)
            list_add(&arena, &names, source->name);
    if (equal(kind, "server"))
        for_each(server, manifest->servers)
            list_add(&arena, &names, server->name);
    if (equal(kind, "stage"))
        for_each(stage, manifest->stages)
            list_add(&arena, &names, stage->name);
    if (equal(kind, "agent"))
        for_each(agent, manifest->agents)
            list_add(&arena, &names, agent->name);
    if (texts_contain(names, name))
        return true;
    Spelling spelling = {.typed = name};
    for_each(known, names)
        spelling_offer(&spelling, known->text);
    return fail(error, REASON_USAGE, "%s declares no %s `%.200s`%s", manifest->path, kind, name,
                spelling_advice(&arena, &spelling,
                                arena_format(&arena, "; it has: %s", texts_join(&arena, names))));
}
