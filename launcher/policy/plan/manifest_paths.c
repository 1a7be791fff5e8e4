#include "policy/plan/manifest_paths.h"

/* Enough of a plan to find a tool's paths as its own call would: its $CWD and its $PATH. `tool` is
 * NULL for the launcher. */
static Planner as_seen_by(const Planner *planner, const Tool *tool)
{
    ManifestPaths *paths = planner->paths;
    Plan *plan = arena_alloc(paths->arena, sizeof *plan);
    Planner owner = {plan, paths->arena, planner->manifest, planner->lookups};
    plan->scratch = planner->plan->scratch;
    const char *search = getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin";
    plan->cwd = paths->here = paths->here ?: path_real(paths->arena, ".");
    if (tool && tool->run.cwd.text)
        plan->cwd = resolve_text(&owner, tool->run.cwd);
    if (tool)
        for_each(variable, tool->sandbox.env)
            if (equal(variable->name, "PATH"))
                expand_prefix(&owner, (Text){variable->value}, &search, &(Error){0});
    list_add(owner.arena, &plan->environment, arena_format(owner.arena, "PATH=%s", search));
    return owner;
}

static void list_writable(const Planner *planner)
{
    ManifestPaths *paths = planner->paths;
    for_each(tool, planner->manifest->tools) {
        Planner owner = as_seen_by(planner, tool);
        for_each(text, tool->sandbox.write) {
            const char *path = resolve_text(&owner, *text);
            if (path)
                list_add(paths->arena, &paths->writable, (WritablePath){text, path});
        }
    }
    paths->has_writable = true;
}

const Text *write_grant_over(const Planner *planner, const char *path, const char *outside)
{
    if (!planner->paths->has_writable)
        list_writable(planner);
    for_each(grant, planner->paths->writable)
        if (path_within(path, grant->path) && !(outside && path_within(outside, grant->path)))
            return grant->text;
    return NULL;
}

SourcePaths viewed_paths(const Planner *planner)
{
    ManifestPaths *paths = planner->paths;
    if (paths->has_viewed)
        return paths->viewed;
    Planner lasting = {&(Plan){0}, paths->arena, planner->manifest, planner->lookups};
    for_each(source, planner->manifest->sources)
        for_each(text, source->paths)
            if (view_line(&source->view))
                list_add(paths->arena, &paths->viewed,
                         (SourcePath){source, text,
                                      *text->text == '$' ? NULL : resolve_text(&lasting, *text)});
    paths->has_viewed = true;
    return paths->viewed;
}

/* `seen` spares the look-ups of a word that many commands share. */
static void list_command(ManifestPaths *paths, const Planner *owner, const Tool *tool, json_t *seen)
{
    Arena *arena = paths->arena;
    for_each(element, tool->run.command) {
        const char *key =
            arena_format(arena, "%d %zu %zu %s%s%s", element == tool->run.command.items,
                         strlen(element->text), strlen(tool->run.cwd.text ?: ""), element->text,
                         tool->run.cwd.text ?: "", owner->plan->environment.items[0]);
        if (json_object_get(seen, key))
            continue;
        json_object_set_new_nocheck(seen, key, json_true());
        Strings files = command_files(owner, tool, element);
        const char *why = arena_format(arena, "the command of %s names it", tool->name.text);
        for_each(file, files) {
            Resolved target = resolve_for_rule(owner, *file);
            list_add(arena, &paths->commands, (CommandPath){target.path, why, element->line});
            for_each(link, target.links)
                list_add(arena, &paths->commands, (CommandPath){*link, why, element->line});
        }
    }
}

CommandPaths command_paths(const Planner *planner)
{
    ManifestPaths *paths = planner->paths;
    if (paths->has_commands)
        return paths->commands;
    SCOPED_JSON json_t *seen = json_object();
    Planner launcher = as_seen_by(planner, NULL);
    for_each(tool, planner->manifest->tools) {
        Planner owner = as_seen_by(planner, tool);
        /* Without its schema, which a call need not have of another tool. */
        list_command(
            paths, &owner,
            &(Tool){.name = tool->name, .run.command = tool->run.command, .run.cwd = tool->run.cwd},
            seen);
        for_each(secret, tool->run.secrets)
            list_command(paths, &launcher,
                         &(Tool){.name = {secret->name}, .run.command = secret->command}, seen);
    }
    list_command(
        paths, &launcher,
        &(Tool){.name = {"approvals.notify"}, .run.command = planner->manifest->approvals.notify},
        seen);
    paths->has_commands = true;
    return paths->commands;
}
