/* Where the files are that a command names. */
#include <sys/statvfs.h>

#include "policy/manifest/places.h"
#include "policy/plan/planner.h"

/* Root plans with few capabilities, and for other users too. */
bool may_be_run(const char *path, const struct stat *status)
{
    struct statvfs mount;
    return access(path, X_OK) == 0 || (getuid() == 0 && (status->st_mode & 0111) &&
                                       statvfs(path, &mount) == 0 && !(mount.f_flag & ST_NOEXEC));
}

const char *find_program(const Planner *planner, const char *name)
{
    const char *cwd = planner->plan->cwd ? planner->plan->cwd : "/proc/self/cwd";
    if (strchr(name, '/'))
        return path_join(planner->arena, cwd, name);
    const char *not_runnable = NULL;
    char *folders = arena_copy(planner->arena, plan_variable(planner->plan, "PATH"));
    for (const char *folder; (folder = strsep(&folders, ":"));) {
        folder = *folder ? path_join(planner->arena, cwd, folder) : cwd;
        const char *path = path_join(planner->arena, folder, name);
        struct stat status;
        if (stat(path, &status) < 0 || S_ISDIR(status.st_mode))
            continue;
        if (may_be_run(path, &status))
            return path;
        not_runnable = not_runnable ? not_runnable : path;
    }
    return not_runnable;
}

const char *first_file(Strings paths)
{
    struct stat status;
    for_each(path, paths)
        if (stat(*path, &status) == 0 && S_ISREG(status.st_mode))
            return *path;
    return NULL;
}

Strings command_files(const Planner *planner, const Tool *tool, const Text *element)
{
    Arena *arena = planner->arena;
    Strings places = {0};
    Error ignored;
    const char *path;
    const char *cwd;
    bool is_program = element == tool->run.command.items;
    if (!*element->text || equal(element->text, "~") ||
        place_next(arena, tool, element->text).start ||
        !expand_path(planner, *element, &path, &ignored))
        return places;
    if (is_program && tool->served.is_remote)
        path = path_join(arena, path_parent(arena, plan_resolve(planner, "/proc/self/exe").path),
                         element->text);
    else if (is_program && !strchr(element->text, '/'))
        path = find_program(planner, element->text);
    else if (tool->run.cwd.text && !strchr("/~$", *element->text) &&
             expand_path(planner, tool->run.cwd, &cwd, &ignored))
        list_add(arena, &places, path_join(arena, cwd, element->text));
    if (path)
        list_add(arena, &places, path);
    return is_program || first_file(places) ? places : (Strings){0};
}
