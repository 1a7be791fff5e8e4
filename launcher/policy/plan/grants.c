/* The paths that the manifest grants. */

#include "base/text.h"
#include "policy/manifest/values.h"
#include "policy/plan/parts.h"

bool check_links(const Plan *plan, Text text, const Resolved *target, Error *error)
{
    for_each(link, target->links) {
        const Text *writable = write_grant_over(plan, *link, target->path);
        if (writable)
            return fail_at(error, REASON_MANIFEST_INVALID, text.line,
                           "`%s` leads to %s through the symlink %s, which a tool could have "
                           "planted under the write grant on line %d; name the target itself if "
                           "it is meant",
                           text.text, target->path, *link, writable->line);
    }
    return true;
}

static bool add_path(Plan *plan, Text text, unsigned rights, const char *why, Error *error)
{
    const char *path;
    if (!expand_path(plan, text, &path, error))
        return false;
    Resolved target = plan_resolve(plan, path);
    Grant grant = {target.path, rights, ORIGIN_MANIFEST, why, text.line, EXTENT_TREE};
    grant.is_by_cwd = after_variable(text.text, "$CWD") != NULL;
    if (after_variable(text.text, "$SCRATCH")) {
        grant.origin = ORIGIN_PRIVATE;
        list_add(plan->arena, &plan->grants, grant);
        return path_within(target.path, plan->scratch) ||
               fail_at(error, REASON_MANIFEST_INVALID, text.line,
                       "`%s` leads out of the scratch folder; remove the `..`", text.text);
    }
    if (!check_cwd_grant(plan, text, target.path, error) ||
        !check_links(plan, text, &target, error))
        return false;
    if (target.error && (rights & RIGHT_WRITE))
        return fail_at(error, REASON_MANIFEST_INVALID, text.line,
                       "cannot grant writing to %s: %s; make it first, or grant the folder that "
                       "will hold it",
                       target.path, strerror(target.error));
    if (target.error)
        add_warning(plan, text.line, "%s grants %s: %s", why, target.path, strerror(target.error));
    add_grant(plan, &target, grant);
    return true;
}

static bool add_paths(Plan *plan, Texts texts, unsigned rights, const char *why, Error *error)
{
    for_each(text, texts)
        if (!add_path(plan, *text, rights, why, error) && !note_and_go_on(plan, error))
            return false;
    return true;
}

bool plan_grants(Plan *plan, const PlanInput *input, Error *error)
{
    (void)input;
    const SandboxSettings *sandbox = &plan->tool->sandbox;
    for_each(name, plan->tool->sources)
        if (!withholding_of(plan->withheld, name->text) &&
            !add_paths(plan, manifest_source(plan->manifest, name->text)->paths, RIGHTS_READ,
                       arena_format(plan->arena, "the data source %s", name->text), error))
            return false;
    return add_paths(plan, sandbox->read, RIGHTS_READ, "sandbox.read", error) &&
           add_paths(plan, sandbox->exec, RIGHTS_RUN, "sandbox.exec", error) &&
           add_paths(plan, sandbox->write, RIGHTS_WRITE, "sandbox.write", error);
}
