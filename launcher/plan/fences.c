/* The exceptions to the grants, and the paths whose use is recorded. */
#include "base/text.h"
#include "manifest/values.h"
#include "plan/decide.h"
#include "plan/parts.h"

static void add_fence(Plan *plan, Fence fence)
{
    for_each(earlier, plan->fences)
        if (!earlier->pattern.glob && !fence.pattern.glob && !(fence.rights & ~earlier->rights) &&
            equal(earlier->pattern.root, fence.pattern.root))
            return;
    list_add(plan->arena, &plan->fences, fence);
}

/* The symlinks on the way are fixed too, or the next call would fence something else. */
void fence_path(Plan *plan, const char *path, Fence fence)
{
    Resolved target = plan_resolve(plan, path);
    fence.pattern.root = target.path;
    add_fence(plan, fence);
    fence.rights = RIGHTS_CHANGE;
    for_each(link, target.links) {
        fence.pattern = (Pattern){.root = *link};
        add_fence(plan, fence);
    }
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

/* A fence around nothing fails silently, so one that looks mistyped is an error. */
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

static bool add_declared(Plan *plan, Texts texts, unsigned rights, const char *key, Error *error)
{
    for_each(text, texts) {
        Fence fence = {.rights = rights, .why = key, .line = text->line, .is_declared = true};
        if (!read_pattern(plan, *text, &fence.pattern, error) ||
            !check_exists(plan, *text, fence.pattern.root, key, error)) {
            if (!note_and_go_on(plan, error))
                return false;
        } else if (fence.pattern.root)
            fence_path(plan, fence.pattern.root, fence);
        else
            add_fence(plan, fence);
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

static void protect_command(Plan *plan, const Tool *tool)
{
    for_each(element, tool->command) {
        Strings files = command_files(plan, tool, element);
        Fence fixed = {.rights = RIGHTS_CHANGE,
                       .why =
                           arena_format(plan->arena, "the command of %s names it", tool->name.text),
                       .line = element->line};
        for_each(file, files)
            fence_path(plan, *file, fixed);
    }
}

/* Whatever decides what a later call may do, or holds this one to its limits. */
static void protect_reach(Plan *plan)
{
    const Manifest *manifest = plan->manifest;
    Fence fixed = {.rights = RIGHTS_CHANGE, .why = "it is the manifest, or on the way to it"};
    fence_path(plan, manifest->file, fixed);
    fixed.why = "it is Reach's own program";
    fence_path(plan, plan_resolve(plan, "/proc/self/exe").path, fixed);
    fixed.why = "it holds the limits of calls";
    fence_path(plan, "/sys/fs/cgroup", fixed);
    fixed.why = "it holds the programs of the ebpf enforcer";
    fence_path(plan, "/sys/fs/bpf", fixed);
    fixed.why = "it belongs to a process outside the call";
    add_fence(plan, (Fence){{"/proc", "[0-9]*"}, fixed.rights, fixed.why});

    for_each(tool, manifest->tools) {
        /* Without its schema, which a call need not have of another tool. */
        protect_command(plan,
                        &(Tool){.name = tool->name, .command = tool->command, .cwd = tool->cwd});
        for_each(secret, tool->secrets)
            protect_command(plan, &(Tool){.name = {secret->name}, .command = secret->command});
    }
    protect_command(plan,
                    &(Tool){.name = {"approvals.notify"}, .command = manifest->approvals.notify});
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
    const Fence *fence = program ? plan_fence_at(plan, program, RIGHT_EXEC) : NULL;
    return !fence || fail_at(error, REASON_EXEC_FAILED, fence->line,
                             "cannot run %s, which is fenced off (%s); keep the program elsewhere",
                             program, fence->why);
}

bool plan_fences(Plan *plan, const PlanInput *input, Error *error)
{
    const SandboxSettings *sandbox = &plan->tool->sandbox;
    fence_path(plan, input->state_folder,
               (Fence){.rights = RIGHTS_ALL, .why = "it is Reach's state, or on the way to it"});
    if (plan->peer)
        fence_path(plan, plan->peer->socket,
                   (Fence){.rights = RIGHTS_ALL,
                           .why = "it is the sidecar's socket, or on the way to it"});
    if (!add_declared(plan, sandbox->deny, RIGHTS_ALL, "sandbox.deny", error) ||
        !add_declared(plan, sandbox->read_only, RIGHTS_CHANGE, "sandbox.read_only", error))
        return false;
    fence_withheld(plan);
    if (changes_the_host(plan))
        protect_reach(plan);

    for_each(source, plan->manifest->sources)
        if (source->sensitive.value && !add_watches(plan, source->paths, error))
            return false;
    return add_watches(plan, plan->manifest->watch, error) && check_program(plan, error);
}
