/* Which data sources a call can read, whether or not its tool names them. */
#include "base/text.h"
#include "policy/plan/decide.h"
#include "policy/plan/parts.h"

static bool reaches_path(const Plan *plan, const char *path)
{
    for_each(grant, plan->grants) {
        bool is_asked_for = grant->origin == ORIGIN_MANIFEST || grant->origin == ORIGIN_COMMAND;
        const char *common = path_within(path, grant->path)   ? path
                             : path_within(grant->path, path) ? grant->path
                                                              : NULL;
        if (is_asked_for && common && (grant->rights & RIGHT_READ) &&
            !plan_deny_at(plan, common, RIGHT_READ))
            return true;
    }
    return false;
}

/* `granted` is the plan's, and so is resolved. */
static bool overlap(const Plan *plan, const Endpoint *granted, const Endpoint *declared)
{
    if (granted->protocol != declared->protocol)
        return false;
    if (granted->protocol == PROTOCOL_UNIX)
        return equal(granted->name, *declared->name == '@'
                                        ? declared->name
                                        : resolve_text(plan, (Text){declared->name}) ?: "");
    if (granted->last_port < declared->first_port || declared->last_port < granted->first_port)
        return false;
    return declared->name
               ? granted->name && strcasecmp(granted->name, declared->name) == 0
               : address_in_range(&granted->address, &declared->address, declared->prefix) ||
                     address_in_range(&declared->address, &granted->address, granted->prefix);
}

static bool reaches_endpoint(const Plan *plan, const Source *source)
{
    for_each(declared, source->endpoints)
        for_each(granted, plan->connects)
            if (overlap(plan, granted, declared))
                return true;
    return false;
}

bool plan_reaches(const Plan *plan, const Source *source)
{
    for_each(text, source->paths) {
        const char *path = resolve_text(plan, *text);
        if (path && reaches_path(plan, path))
            return true;
    }
    return reaches_endpoint(plan, source);
}

static bool is_held_to(const Plan *plan, const Source *source)
{
    return texts_contain(plan->tool->output.shown_sources, source->name.text);
}

static void warn_of_view(Plan *plan, const Source *source)
{
    add_warning(plan, plan->tool->line,
                "%s can read the data source %s, and its output is not held to that source's "
                "view; give it `source: %s`, or `sandbox.deny` the source",
                plan->tool->name.text, source->name.text, source->name.text);
}

/* A manifest that names the source's own path, or a part of it, means the tool to read that. */
static bool is_meant(const Grant *grant, const char *root)
{
    return grant->line && !grant->is_by_cwd && path_within(grant->path, root);
}

static bool is_met_by_chance(const char *root, Grants grants)
{
    bool is_met = false;
    for_each(grant, grants) {
        if (is_meant(grant, root) && equal(grant->path, root))
            return false;
        is_met = is_met || (grant->is_by_cwd && path_within(grant->path, root)) ||
                 path_within(root, grant->path);
    }
    return is_met;
}

/* A check needs only those that the manifest has made, which are far fewer. */
static Grants grants_to_weigh(const Plan *plan)
{
    Grants grants = {0};
    for_each(grant, plan->grants)
        if (grant->origin != ORIGIN_PRIVATE &&
            (grant->origin != ORIGIN_SYSTEM || !plan->is_only_checked))
            list_add(plan->arena, &grants, *grant);
    return grants;
}

/* By the path as it is written too, which fixes the symlinks on the way. */
static void deny_source(Plan *plan, const SourcePath *viewed, const char *root)
{
    const char *name = viewed->source->name.text;
    const char *written;
    DenyRule deny_rule = {
        .rights = RIGHTS_ALL,
        .why = arena_format(
            plan->arena,
            "it belongs to the data source %s, which has a view, and the tool lacks `source: %s`",
            name, name),
        .line = view_line(&viewed->source->view)};
    deny_data(plan, root, deny_rule);
    if (expand_path(plan, *viewed->text, &written, &(Error){0}) && !equal(written, root))
        deny_path(plan, written, deny_rule);
}

void deny_viewed(Plan *plan)
{
    SourcePaths paths = viewed_paths(plan);
    Grants grants = paths.count ? grants_to_weigh(plan) : (Grants){0};
    for_each(viewed, paths) {
        const Source *source = viewed->source;
        const char *root = viewed->path ?: resolve_text(plan, *viewed->text);
        bool is_near = false;
        for_each(grant, grants)
            is_near |= root && (path_within(root, grant->path) || path_within(grant->path, root));
        if (!is_near || is_held_to(plan, source))
            continue;
        if (!is_met_by_chance(root, grants)) {
            if (plan->is_only_checked && reaches_path(plan, root))
                warn_of_view(plan, source);
        } else if (!plan->is_only_checked || path_within(plan->program_file ?: "", root))
            deny_source(plan, viewed, root);
    }
    if (plan->is_only_checked && plan->connects.count)
        for_each(source, plan->manifest->sources)
            if (view_line(&source->view) && reaches_endpoint(plan, source) &&
                !is_held_to(plan, source))
                warn_of_view(plan, source);
}
