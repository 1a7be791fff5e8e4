/* The exceptions to the grants, and the paths whose use is recorded. */
#include "policy/manifest/values.h"
#include "policy/plan/decide.h"
#include "policy/plan/manifest_paths.h"
#include "policy/plan/planner.h"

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

static bool read_pattern(const Planner *planner, Text text, Pattern *pattern, Error *error)
{
    *pattern = pattern_parse(planner->arena, text.text);
    if (after_variable(text.text, "$SCRATCH"))
        return fail_at(error, REASON_MANIFEST_INVALID, text.line,
                       "`%s` would have no effect, since scratch starts empty and is the tool's "
                       "own; remove it",
                       text.text);
    return !pattern->root ||
           expand_path(planner, (Text){pattern->root, text.line}, &pattern->root, error);
}

/* A deny rule that matches nothing fails silently, so one that looks mistyped is an error. */
static bool check_exists(Planner *planner, Text text, const char *root, const char *key,
                         Error *error)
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
    add_warning(planner, text.line, "%s names %s, which does not exist; it holds if that appears",
                key, root);
    return true;
}

/* `*text` is the pattern's, and moves on over the `!` items that follow it. */
static bool read_exceptions(const Planner *planner, Texts texts, Text **text, Pattern *pattern,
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
            list_add(planner->arena, &pattern->exceptions, exception + start);
        else
            misplaced = misplaced ?: *text;
    }
    return !misplaced ||
           fail_at(error, REASON_MANIFEST_INVALID, misplaced->line,
                   "`%s` is an exception, so it has to follow a pattern with a * in its last name, "
                   "and differ in that name alone, as in [\"**/.env*\", \"!**/.env.example\"]",
                   misplaced->text);
}

static bool add_declared(Planner *planner, Texts texts, unsigned rights, const char *key,
                         Error *error)
{
    for_each(text, texts) {
        const Text typed = *text;
        DenyRule deny_rule = {
            .rights = rights, .why = key, .line = typed.line, .is_declared = true};
        if (!read_pattern(planner, typed, &deny_rule.pattern, error) ||
            !read_exceptions(planner, texts, &text, &deny_rule.pattern, error) ||
            !check_exists(planner, typed, deny_rule.pattern.root, key, error)) {
            if (!note_and_go_on(planner, error))
                return false;
        } else if (deny_rule.pattern.root)
            deny_path(planner, deny_rule.pattern.root, deny_rule);
        else
            list_add(planner->arena, &planner->plan->deny_rules, deny_rule);
    }
    return true;
}

static bool add_watches(Planner *planner, Texts texts, Error *error)
{
    for_each(text, texts) {
        Pattern watch;
        if (!read_pattern(planner, *text, &watch, error))
            return false;
        if (watch.root)
            watch.root = resolve_for_rule(planner, watch.root).path;
        list_add(planner->arena, &planner->plan->watches, watch);
    }
    return true;
}

static bool check_program(const Plan *plan, Error *error)
{
    const char *program = plan->program_file;
    const DenyRule *deny_rule = program ? plan_deny_at(plan, program, RIGHT_EXEC) : NULL;
    return !deny_rule || fail_at(error, REASON_EXEC_FAILED, deny_rule->line,
                                 "cannot run %s, which is denied (%s); keep the program elsewhere",
                                 program, deny_rule->why);
}

/* These are alike for every tool, so one check of them is enough. */
static bool add_all_watches(Planner *planner, Error *error)
{
    if (planner->paths->has_checked_watches)
        return true;
    planner->paths->has_checked_watches = planner->input->is_only_checked;
    for_each(source, planner->manifest->sources)
        if (source->sensitive.value && !add_watches(planner, source->paths, error))
            return false;
    return add_watches(planner, planner->manifest->watch, error);
}

bool plan_deny_rules(Planner *planner, Error *error)
{
    Plan *plan = planner->plan;
    const SandboxSettings *sandbox = &planner->tool->sandbox;
    deny_state(planner);
    if (!add_declared(planner, sandbox->deny, RIGHTS_ALL, "sandbox.deny", error) ||
        !add_declared(planner, sandbox->read_only, RIGHTS_CHANGE, "sandbox.read_only", error))
        return false;
    deny_withheld(planner);
    deny_viewed(planner);
    if (declared_grant_meets(plan, "/", RIGHTS_CHANGE) && !planner->input->is_only_checked) {
        deny_repositories(planner);
        deny_reach(planner);
    }
    if (!planner->input->shared)
        drop_repeats(plan);
    return add_all_watches(planner, error) && check_program(plan, error);
}
