/* Which data sources a call can read, whether or not its tool names them. */
#include "policy/plan/decide.h"
#include "policy/plan/manifest_paths.h"
#include "policy/plan/planner.h"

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
static bool overlap(const Planner *planner, const Endpoint *granted, const Endpoint *declared)
{
    if (granted->protocol != declared->protocol)
        return false;
    if (granted->protocol == PROTOCOL_UNIX)
        return equal(granted->name, *declared->name == '@'
                                        ? declared->name
                                        : resolve_text(planner, (Text){declared->name}) ?: "");
    if (granted->last_port < declared->first_port || declared->last_port < granted->first_port)
        return false;
    return declared->name
               ? granted->name && strcasecmp(granted->name, declared->name) == 0
               : address_in_range(&granted->address, &declared->address, declared->prefix) ||
                     address_in_range(&declared->address, &granted->address, granted->prefix);
}

static bool reaches_endpoint(const Planner *planner, const Source *source)
{
    for_each(declared, source->endpoints)
        for_each(granted, planner->plan->connects)
            if (overlap(planner, granted, declared))
                return true;
    return false;
}

static bool reaches_source(const Planner *planner, const Source *source)
{
    for_each(text, source->paths) {
        const char *path = resolve_text(planner, *text);
        if (path && reaches_path(planner->plan, path))
            return true;
    }
    return reaches_endpoint(planner, source);
}

/* A stored result keeps the names of all that went into it. */
void plan_readable_sources(Planner *planner)
{
    const RepeatRules *repeats = &planner->tool->repeats;
    for_each(source, planner->manifest->sources) {
        bool matters = repeats->cache.line || repeats->idempotency_key.count ||
                       source->untrusted.value ||
                       (source->sensitive.value && planner->manifest->sequence_rules.count);
        if (matters && reaches_source(planner, source))
            list_add(planner->arena, &planner->plan->readable_sources, source->name.text);
    }
}

static bool leads_round(const Planner *planner, const Endpoint *entry, const Source *source)
{
    const char *database = entry->service.database;
    for_each(granted, planner->plan->connects)
        for_each(declared, source->endpoints)
            if (granted->text == entry->text && overlap(planner, granted, declared) &&
                equal(database ?: declared->service.database ?: "",
                      declared->service.database ?: database ?: ""))
                return true;
    return false;
}

/* A tool that names the source meets its lists by any entry. */
void warn_of_skipped_lists(Planner *planner)
{
    const Tool *tool = planner->tool;
    for_each(entry, tool->sandbox.network)
        for_each(source, planner->manifest->sources)
            if ((table_rules_line(&source->rules) || source->rules.allow_keys.line ||
                 request_rules_line(&source->rules)) &&
                !texts_contain(tool->sources, source->name.text) &&
                leads_round(planner, entry, source))
                add_warning(planner, entry->line,
                            "%s reaches the data source %s by `%s`, where that source's lists do "
                            "not hold; give it `source: %s` in place of that entry",
                            tool->name.text, source->name.text, entry->text, source->name.text);
}

static bool is_held_to(const Planner *planner, const Source *source)
{
    return texts_contain(planner->tool->output.shown_sources, source->name.text);
}

static void warn_of_view(Planner *planner, const Source *source)
{
    add_warning(planner, planner->tool->line,
                "%s can read the data source %s, and its output is not held to that source's "
                "view; give it `source: %s`, or `sandbox.deny` the source",
                planner->tool->name.text, source->name.text, source->name.text);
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
static Grants grants_to_weigh(const Planner *planner)
{
    Grants grants = {0};
    for_each(grant, planner->plan->grants)
        if (grant->origin != ORIGIN_PRIVATE &&
            (grant->origin != ORIGIN_SYSTEM || !planner->input->is_only_checked))
            list_add(planner->arena, &grants, *grant);
    return grants;
}

/* By the path as it is written too, which fixes the symlinks on the way. */
static void deny_source(Planner *planner, const SourcePath *viewed, const char *root)
{
    const char *name = viewed->source->name.text;
    const char *written;
    DenyRule deny_rule = {
        .rights = RIGHTS_ALL,
        .why = arena_format(
            planner->arena,
            "it belongs to the data source %s, which has a view, and the tool lacks `source: %s`",
            name, name),
        .line = view_line(&viewed->source->view)};
    deny_data(planner, root, deny_rule);
    if (expand_path(planner, *viewed->text, &written, &(Error){0}) && !equal(written, root))
        deny_path(planner, written, deny_rule);
}

void deny_viewed(Planner *planner)
{
    SourcePaths paths = viewed_paths(planner);
    Grants grants = paths.count ? grants_to_weigh(planner) : (Grants){0};
    for_each(viewed, paths) {
        const Source *source = viewed->source;
        const char *root = viewed->path ?: resolve_text(planner, *viewed->text);
        bool is_near = false;
        for_each(grant, grants)
            is_near |= root && paths_overlap(root, grant->path);
        if (!is_near || is_held_to(planner, source))
            continue;
        if (!is_met_by_chance(root, grants)) {
            if (planner->input->is_only_checked && reaches_path(planner->plan, root))
                warn_of_view(planner, source);
        } else if (!planner->input->is_only_checked ||
                   path_within(planner->plan->program_file ?: "", root))
            deny_source(planner, viewed, root);
    }
    if (planner->input->is_only_checked && planner->plan->connects.count)
        for_each(source, planner->manifest->sources)
            if (view_line(&source->view) && reaches_endpoint(planner, source) &&
                !is_held_to(planner, source))
                warn_of_view(planner, source);
}
