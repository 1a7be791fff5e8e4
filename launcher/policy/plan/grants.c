/* The paths that the manifest grants. */

#include "policy/manifest/values.h"
#include "policy/plan/manifest_paths.h"
#include "policy/plan/planner.h"

bool check_links(const Planner *planner, Text text, const Resolved *target, Error *error)
{
    for_each(link, target->links) {
        const Text *writable = write_grant_over(planner, *link, target->path);
        if (writable)
            return fail_at(error, REASON_MANIFEST_INVALID, text.line,
                           "`%s` leads to %s through the symlink %s, which a tool could have "
                           "planted under the write grant on line %d; name the target itself if "
                           "it is meant",
                           text.text, target->path, *link, writable->line);
    }
    return true;
}

static bool add_path(Planner *planner, Text text, unsigned rights, const char *why, Error *error)
{
    const char *path;
    if (!expand_path(planner, text, &path, error))
        return false;
    Resolved target = plan_resolve(planner, path);
    Grant grant = {target.path, rights, ORIGIN_MANIFEST, why, text.line, EXTENT_TREE};
    grant.is_by_cwd = after_variable(text.text, "$CWD") != NULL;
    if (after_variable(text.text, "$SCRATCH")) {
        grant.origin = ORIGIN_PRIVATE;
        list_add(planner->arena, &planner->plan->grants, grant);
        return path_within(target.path, planner->plan->scratch) ||
               fail_at(error, REASON_MANIFEST_INVALID, text.line,
                       "`%s` leads out of the scratch folder; remove the `..`", text.text);
    }
    if (grant.is_by_cwd && path_holds_home(planner->arena, target.path))
        return fail_at(
            error, REASON_USAGE, text.line,
            "`%s` would grant all of %s, and it never stands for / or a home folder; run "
            "from a project's folder, or name the path in the manifest",
            text.text, target.path);
    if (!check_links(planner, text, &target, error))
        return false;
    if (target.error && (rights & RIGHT_WRITE))
        return fail_at(error, REASON_MANIFEST_INVALID, text.line,
                       "cannot grant writing to %s: %s; %s", target.path, strerror(target.error),
                       target.error == EACCES
                           ? "let the tool's user into its folders, with chown or chmod"
                           : "make it first, or grant the folder that will hold it");
    if (target.error)
        add_warning(planner, text.line, "%s grants %s: %s", why, target.path,
                    strerror(target.error));
    add_grant(planner, &target, grant);
    return true;
}

static bool add_paths(Planner *planner, Texts texts, unsigned rights, const char *why, Error *error)
{
    for_each(text, texts)
        if (!add_path(planner, *text, rights, why, error) && !note_and_go_on(planner, error))
            return false;
    return true;
}

bool plan_grants(Planner *planner, Error *error)
{
    const SandboxSettings *sandbox = &planner->tool->sandbox;
    for_each(name, planner->tool->sources)
        if (!withheld_source(planner->input->withheld, name->text) &&
            !add_paths(planner, manifest_source(planner->manifest, name->text)->paths, RIGHTS_READ,
                       arena_format(planner->arena, "the data source %s", name->text), error))
            return false;
    return add_paths(planner, sandbox->read, RIGHTS_READ, "sandbox.read", error) &&
           add_paths(planner, sandbox->exec, RIGHTS_RUN, "sandbox.exec", error) &&
           add_paths(planner, sandbox->write, RIGHTS_WRITE, "sandbox.write", error);
}
