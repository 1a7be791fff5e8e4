/* The exceptions to the grants, and the paths whose use is recorded. */
#include "base/text.h"
#include "policy/manifest/values.h"
#include "policy/plan/decide.h"
#include "policy/plan/parts.h"

static bool meets_grant(const Plan *plan, const char *path, unsigned rights)
{
    for_each(grant, plan->grants)
        if (grant->origin != ORIGIN_PRIVATE && (grant->rights & rights) &&
            (path_within(path, grant->path) || path_within(grant->path, path)))
            return true;
    return false;
}

/* The symlinks on the way are fixed too, or the next call would deny rule something else. */
static void add_with_links(Plan *plan, const char *path, DenyRule deny_rule, bool needs_grant)
{
    Resolved target = plan_resolve(plan, path);
    deny_rule.pattern.root = target.path;
    /* Settings name /dev/null to say "none". */
    if (!needs_grant ||
        (!equal(target.path, "/dev/null") && meets_grant(plan, target.path, deny_rule.rights)))
        list_add(plan->arena, &plan->deny_rules, deny_rule);
    deny_rule.rights = RIGHTS_CHANGE;
    for_each(link, target.links) {
        deny_rule.pattern = (Pattern){.root = *link};
        if (!needs_grant || meets_grant(plan, *link, deny_rule.rights))
            list_add(plan->arena, &plan->deny_rules, deny_rule);
    }
}

void deny_path(Plan *plan, const char *path, DenyRule deny_rule)
{
    add_with_links(plan, path, deny_rule, false);
}

void deny_under_grants(Plan *plan, const char *path, DenyRule deny_rule)
{
    add_with_links(plan, path, deny_rule, true);
}

/* Of the deny rules at one path, each stays that withholds more than those before it. */
static void drop_repeats(Plan *plan)
{
    SCOPED_JSON json_t *withheld = json_object();
    size_t kept = 0;
    for_each(deny_rule, plan->deny_rules) {
        const char *root = deny_rule->pattern.glob ? NULL : deny_rule->pattern.root;
        unsigned earlier = root ? (unsigned)json_count_at(withheld, root) : 0;
        if (!(deny_rule->rights & ~earlier))
            continue;
        if (root)
            json_object_set_new_nocheck(withheld, root, json_integer(earlier | deny_rule->rights));
        plan->deny_rules.items[kept++] = *deny_rule;
    }
    plan->deny_rules.count = kept;
}

static bool read_pattern(const Plan *plan, Text text, Pattern *pattern, Error *error)
{
    *pattern = pattern_parse(plan->arena, text.text);
    if (after_variable(text.text, "$SCRATCH"))
        return fail_at(error, REASON_MANIFEST_INVALID, text.line,
                       "`%s` would have no effect, since scratch starts empty and is the tool's "
                       "own; remove it",
                       text.text);
    return !pattern->root ||
           expand_path(plan, (Text){pattern->root, text.line}, &pattern->root, error);
}

/* A deny rule around nothing fails silently, so one that looks mistyped is an error. */
static bool check_exists(Plan *plan, Text text, const char *root, const char *key, Error *error)
{
    if (!root || access(root, F_OK) == 0 || errno != ENOENT)
        return true;
    const char *typed = text.text;
    if (strpbrk(typed, "?[{\\\n\t") || strstr(typed, ", ") || strstr(typed, ",.") ||
        strstr(typed, " ./") || strstr(typed, " /") || strchr("- ", *typed) ||
        ends_with(typed, " "))
        return fail_at(error, REASON_MANIFEST_INVALID, text.line,
                       "%s: `%s` does not exist and looks mistyped; give a list with one path in "
                       "each item, with / between names and * as the only wildcard",
                       key, typed);
    add_warning(plan, text.line, "%s names %s, which does not exist; it holds if that appears", key,
                root);
    return true;
}

/* `*text` is the pattern's, and moves on over the `!` items that follow it. */
static bool read_exceptions(const Plan *plan, Texts texts, Text **text, Pattern *pattern,
                            Error *error)
{
    const char *typed = (*text)->text;
    const char *name = path_name(typed);
    size_t start = (size_t)(name - typed);
    bool takes_them = *typed != '!' && pattern->glob && equal(pattern->glob, name);
    const Text *misplaced = *typed == '!' ? *text : NULL;
    while (*text + 1 < texts.items + texts.count && *(*text)[1].text == '!') {
        const char *exception = (++*text)->text + 1;
        if (takes_them && strncmp(exception, typed, start) == 0 && exception[start] &&
            !strpbrk(exception + start, "/?[{\\"))
            list_add(plan->arena, &pattern->exceptions, exception + start);
        else
            misplaced = misplaced ?: *text;
    }
    return !misplaced ||
           fail_at(error, REASON_MANIFEST_INVALID, misplaced->line,
                   "`%s` is an exception, so it has to follow a pattern with a * in its last name, "
                   "and differ in that name alone, as in [\"**/.env*\", \"!**/.env.example\"]",
                   misplaced->text);
}

static bool add_declared(Plan *plan, Texts texts, unsigned rights, const char *key, Error *error)
{
    for_each(text, texts) {
        const Text typed = *text;
        DenyRule deny_rule = {
            .rights = rights, .why = key, .line = typed.line, .is_declared = true};
        if (!read_pattern(plan, typed, &deny_rule.pattern, error) ||
            !read_exceptions(plan, texts, &text, &deny_rule.pattern, error) ||
            !check_exists(plan, typed, deny_rule.pattern.root, key, error)) {
            if (!note_and_go_on(plan, error))
                return false;
        } else if (deny_rule.pattern.root)
            deny_path(plan, deny_rule.pattern.root, deny_rule);
        else
            list_add(plan->arena, &plan->deny_rules, deny_rule);
    }
    return true;
}

static bool changes_the_host(const Plan *plan)
{
    for_each(grant, plan->grants)
        if (grant->origin == ORIGIN_MANIFEST && (grant->rights & RIGHTS_CHANGE))
            return true;
    return false;
}

static bool add_watches(Plan *plan, Texts texts, Error *error)
{
    for_each(text, texts) {
        Pattern watch;
        if (!read_pattern(plan, *text, &watch, error))
            return false;
        if (watch.root)
            watch.root = plan_resolve(plan, watch.root).path;
        list_add(plan->arena, &plan->watches, watch);
    }
    return true;
}

static bool check_program(const Plan *plan, Error *error)
{
    const char *program = plan->program_file;
    const DenyRule *deny_rule = program ? plan_deny_at(plan, program, RIGHT_EXEC) : NULL;
    return !deny_rule ||
           fail_at(error, REASON_EXEC_FAILED, deny_rule->line,
                   "cannot run %s, which is fenced off (%s); keep the program elsewhere", program,
                   deny_rule->why);
}

/* These are alike for every tool, so one check of them is enough. */
static bool add_all_watches(Plan *plan, Error *error)
{
    if (plan->survey->has_checked_watches)
        return true;
    plan->survey->has_checked_watches = plan->is_only_checked;
    for_each(source, plan->manifest->sources)
        if (source->sensitive.value && !add_watches(plan, source->paths, error))
            return false;
    return add_watches(plan, plan->manifest->watch, error);
}

bool plan_deny_rules(Plan *plan, const PlanInput *input, Error *error)
{
    const SandboxSettings *sandbox = &plan->tool->sandbox;
    deny_state(plan, input->state_folder);
    if (!add_declared(plan, sandbox->deny, RIGHTS_ALL, "sandbox.deny", error) ||
        !add_declared(plan, sandbox->read_only, RIGHTS_CHANGE, "sandbox.read_only", error))
        return false;
    deny_withheld(plan);
    deny_viewed(plan);
    if (changes_the_host(plan) && !plan->is_only_checked) {
        deny_repositories(plan);
        deny_reach(plan);
    }
    if (!input->survey)
        drop_repeats(plan);
    return add_all_watches(plan, error) && check_program(plan, error);
}
