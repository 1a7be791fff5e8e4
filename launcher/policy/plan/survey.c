#include "policy/plan/survey.h"

#include "base/text.h"
#include "policy/plan/parts.h"

Survey *survey_start(Arena *arena)
{
    Survey *survey = arena_alloc(arena, sizeof *survey);
    *survey = (Survey){arena};
    return survey;
}

/* Enough of a plan to find a tool's paths as its own call would: its $CWD and its $PATH. `tool` is
 * NULL for the launcher. */
static Plan as_seen_by(const Plan *plan, const Tool *tool)
{
    Survey *survey = plan->survey;
    Plan owner = {.arena = survey->arena,
                  .manifest = plan->manifest,
                  .scratch = plan->scratch,
                  .doubt = plan->doubt};
    const char *search = getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin";
    owner.cwd = survey->here = survey->here ?: path_real(survey->arena, ".");
    if (tool && tool->run.cwd.text)
        owner.cwd = resolve_text(&owner, tool->run.cwd);
    if (tool)
        for_each(variable, tool->sandbox.env)
            if (equal(variable->name, "PATH"))
                expand_prefix(&owner, (Text){variable->value}, &search, &(Error){0});
    list_add(owner.arena, &owner.environment, arena_format(owner.arena, "PATH=%s", search));
    return owner;
}

static void list_writable(const Plan *plan)
{
    Survey *survey = plan->survey;
    for_each(tool, plan->manifest->tools) {
        Plan owner = as_seen_by(plan, tool);
        for_each(text, tool->sandbox.write) {
            const char *path = resolve_text(&owner, *text);
            if (path)
                list_add(survey->arena, &survey->writable, (WritablePath){text, path});
        }
    }
    survey->has_writable = true;
}

const Text *write_grant_over(const Plan *plan, const char *path, const char *outside)
{
    if (!plan->survey->has_writable)
        list_writable(plan);
    for_each(grant, plan->survey->writable)
        if (path_within(path, grant->path) && !(outside && path_within(outside, grant->path)))
            return grant->text;
    return NULL;
}

SourcePaths viewed_paths(const Plan *plan)
{
    Survey *survey = plan->survey;
    if (survey->has_viewed)
        return survey->viewed;
    Plan lasting = {.arena = survey->arena, .manifest = plan->manifest, .doubt = plan->doubt};
    for_each(source, plan->manifest->sources)
        for_each(text, source->paths)
            if (view_line(&source->view))
                list_add(survey->arena, &survey->viewed,
                         (SourcePath){source, text,
                                      *text->text == '$' ? NULL : resolve_text(&lasting, *text)});
    survey->has_viewed = true;
    return survey->viewed;
}

static void list_file(Survey *survey, const Plan *owner, const char *file, CommandPath entry)
{
    Resolved target = plan_resolve(owner, file);
    entry.path = target.path;
    list_add(survey->arena, &survey->commands, entry);
    for_each(link, target.links) {
        entry.path = *link;
        list_add(survey->arena, &survey->commands, entry);
    }
}

/* `seen` spares the look-ups of a word that many commands share. */
static void list_command(Survey *survey, const Plan *owner, const Tool *tool, json_t *seen)
{
    Arena *arena = survey->arena;
    for_each(element, tool->run.command) {
        const char *key =
            arena_format(arena, "%d %zu %zu %s%s%s", element == tool->run.command.items,
                         strlen(element->text), strlen(tool->run.cwd.text ?: ""), element->text,
                         tool->run.cwd.text ?: "", owner->environment.items[0]);
        if (json_object_get(seen, key))
            continue;
        json_object_set_new_nocheck(seen, key, json_true());
        Strings files = command_files(owner, tool, element);
        for_each(file, files)
            list_file(survey, owner, *file,
                      (CommandPath){
                          NULL, arena_format(arena, "the command of %s names it", tool->name.text),
                          element->line});
    }
}

CommandPaths command_paths(const Plan *plan)
{
    Survey *survey = plan->survey;
    if (survey->has_commands)
        return survey->commands;
    SCOPED_JSON json_t *seen = json_object();
    Plan launcher = as_seen_by(plan, NULL);
    for_each(tool, plan->manifest->tools) {
        Plan owner = as_seen_by(plan, tool);
        /* Without its schema, which a call need not have of another tool. */
        list_command(
            survey, &owner,
            &(Tool){.name = tool->name, .run.command = tool->run.command, .run.cwd = tool->run.cwd},
            seen);
        for_each(secret, tool->run.secrets)
            list_command(survey, &launcher,
                         &(Tool){.name = {secret->name}, .run.command = secret->command}, seen);
    }
    list_command(
        survey, &launcher,
        &(Tool){.name = {"approvals.notify"}, .run.command = plan->manifest->approvals.notify},
        seen);
    survey->has_commands = true;
    return survey->commands;
}
