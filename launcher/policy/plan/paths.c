/* The manifest's paths as the host's, and the folder that the tool starts in. */
#include "base/cleanup.h"
#include "policy/manifest/values.h"
#include "policy/plan/planner.h"

bool expand_path(const Planner *planner, Text text, const char **path, Error *error)
{
    const char *start = NULL;
    const char *rest = NULL;
    if ((rest = after_variable(text.text, "~"))) {
        if (!(start = home_folder()))
            return fail_at(error, REASON_MANIFEST_INVALID, text.line,
                           "`%s` needs $HOME, which is not an absolute path here; set it, or write "
                           "the path in full",
                           text.text);
    } else if ((rest = after_variable(text.text, "$CWD"))) {
        if (!(start = planner->plan->cwd))
            return fail_at(error, REASON_USAGE, text.line,
                           "`%s` needs the current folder, which has been removed; change to one "
                           "that exists",
                           text.text);
    } else if ((rest = after_variable(text.text, "$SCRATCH"))) {
        start = planner->plan->scratch;
    }
    *path = start ? arena_format(planner->arena, "%s%s", start, rest)
                  : path_join(planner->arena, planner->manifest->folder, text.text);
    return true;
}

bool expand_prefix(const Planner *planner, Text text, const char **expanded, Error *error)
{
    *expanded = text.text;
    if (starts_with(text.text, "~/") || after_variable(text.text, "$CWD") ||
        after_variable(text.text, "$SCRATCH"))
        return expand_path(planner, text, expanded, error);
    return true;
}

const char *resolve_text(const Planner *planner, Text text)
{
    Error ignored;
    const char *path;
    return expand_path(planner, text, &path, &ignored) ? resolve_for_rule(planner, path).path
                                                       : NULL;
}

void add_grant(Planner *planner, const Resolved *target, Grant grant)
{
    grant.path = target->path;
    grant.extent = target->error                     ? EXTENT_NAMED
                   : S_ISDIR(target->status.st_mode) ? EXTENT_TREE
                                                     : EXTENT_FILE;
    grant.device = target->status.st_dev;
    grant.inode = target->status.st_ino;
    /* Were a granted file's name the tool's to change, it could leave a symlink for the next call
     * to grant. */
    if (grant.extent == EXTENT_FILE)
        grant.rights &= ~(unsigned)(RIGHT_NAME | RIGHT_SOCKET | RIGHT_LIST);
    list_add(planner->arena, &planner->plan->grants, grant);
}

bool declared_grant_meets(const Plan *plan, const char *path, unsigned rights)
{
    for_each(grant, plan->grants)
        if (grant->origin == ORIGIN_MANIFEST && (grant->rights & rights) &&
            paths_overlap(path, grant->path))
            return true;
    return false;
}

void add_warning(Planner *planner, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(planner->arena, format, arguments);
    va_end(arguments);
    if (planner->input->warnings)
        list_add(planner->arena, planner->input->warnings, (Problem){line, message});
}

bool note_and_go_on(const Planner *planner, const Error *error)
{
    bool goes_on = planner->input->faults && error->reason == REASON_MANIFEST_INVALID;
    if (goes_on)
        problem_add(planner->input->faults, error->line, "%s", error->message);
    return goes_on;
}

bool plan_cwd(Planner *planner, Error *error)
{
    Plan *plan = planner->plan;
    SCOPED_MEMORY char *here = getcwd(NULL, 0);
    plan->cwd = here ? arena_copy(planner->arena, here) : NULL;
    /* An inherited folder would lie behind the mount that covers it. */
    for_each(redirect, plan->redirects)
        if (here && plan->layout == LAYOUT_NAMESPACES && path_within(here, redirect->from))
            plan->enters_cwd = true;

    Text declared = planner->tool->run.cwd;
    const char *path;
    if (!declared.text)
        return true;
    if (!expand_path(planner, declared, &path, error))
        return false;
    Resolved folder = plan_resolve(planner, path);
    plan->cwd = folder.path;
    plan->enters_cwd = true;
    if (path_within(folder.path, plan->scratch) ||
        (!folder.error && S_ISDIR(folder.status.st_mode)))
        return true;
    return fail_at(error, REASON_MANIFEST_INVALID, declared.line,
                   "cannot start in %s: %s; %s, or correct `cwd`", folder.path,
                   strerror(folder.error ? folder.error : ENOTDIR),
                   folder.error == EACCES ? "let the tool's user get there" : "make that folder");
}
