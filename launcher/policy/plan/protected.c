/* Reach's own files, and whatever else decides what a later call may do. No grant opens these. */
#include <sys/auxv.h>

#include "base/getent.h"
#include "policy/plan/manifest_paths.h"
#include "policy/plan/planner.h"

#define HEX_4 "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"

static const char *const OWN_PROGRAMS[] = {"reach", "reach-exec", "reach-monitor", "reach-guard",
                                           "reach-bridge"};

/* Where a call that is given no folder keeps its state, and where the systemd unit does. */
static const struct {
    const char *variable; /* that `path` is beneath; or NULL */
    const char *path;
} USUAL_STATES[] = {
    {"REACH_STATE_DIR", "."},
    {"XDG_STATE_HOME", "reach"},
    {"HOME", ".local/state/reach"},
    {NULL, "/var/lib/reach"},
};

/* Without namespaces, the private folders of all calls lie side by side on the host. */
static void deny_other_scratch(Planner *planner)
{
    Pattern others = {path_parent(planner->arena, planner->plan->private_root),
                      "reach-" HEX_4 HEX_4 HEX_4};
    for_each(grant, planner->plan->grants)
        if (grant->origin == ORIGIN_MANIFEST && path_within(others.root, grant->path)) {
            list_add(planner->arena, &planner->plan->deny_rules,
                     (DenyRule){others, RIGHTS_ALL, "it is the scratch folder of another call"});
            return;
        }
}

void deny_state(Planner *planner)
{
    DenyRule hidden = {.rights = RIGHTS_ALL, .why = "it is Reach's state, or on the way to it"};
    deny_path(planner, planner->input->state_folder, hidden);
    for (size_t i = 0; i < COUNT(USUAL_STATES); i++) {
        const char *start = USUAL_STATES[i].variable ? getenv(USUAL_STATES[i].variable) : "/";
        if (start && *start == '/')
            deny_under_grants(planner, path_join(planner->arena, start, USUAL_STATES[i].path),
                              hidden);
    }
    hidden.why = "it is the sidecar's socket, or on the way to it";
    if (planner->input->request.sidecar.socket)
        deny_path(planner, planner->input->request.sidecar.socket, hidden);
    if (planner->plan->layout == LAYOUT_SHARED)
        deny_other_scratch(planner);
}

/* Where it would be run next, one that is missing must not be made either. */
static void deny_programs_in(Planner *planner, const char *folder, bool even_if_missing,
                             DenyRule fixed)
{
    for (size_t i = 0; i < COUNT(OWN_PROGRAMS); i++) {
        const char *path = path_join(planner->arena, folder, OWN_PROGRAMS[i]);
        struct stat status;
        if (stat(path, &status) == 0 ? S_ISREG(status.st_mode) : even_if_missing)
            deny_under_grants(planner, path, fixed);
    }
}

/* The running one, by the name that it was started under too; and those that would be run next. */
static void deny_own_programs(Planner *planner)
{
    Arena *arena = planner->arena;
    DenyRule fixed = {.rights = RIGHTS_CHANGE, .why = "it is one of Reach's own programs"};
    const char *running = plan_resolve(planner, "/proc/self/exe").path;
    const char *started =
        (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
    deny_path(planner, running, fixed);
    deny_programs_in(planner, path_parent(arena, running), true, fixed);
    if (started && equal(path_real(arena, started), running)) {
        started = path_absolute(arena, started);
        deny_under_grants(planner, started, fixed);
        deny_programs_in(planner, path_parent(arena, started), false, fixed);
    }
    char *folders = arena_copy(arena, getenv("PATH") ?: "");
    for (const char *folder; (folder = strsep(&folders, ":"));)
        if (*folder == '/')
            deny_programs_in(planner, folder, true, fixed);
    fixed.why = "Reach runs it";
    deny_under_grants(planner, GETENT, fixed);
}

static void deny_commands(Planner *planner)
{
    CommandPaths commands = command_paths(planner);
    Strings writable = {0};
    for_each(grant, planner->plan->grants)
        if (grant->origin == ORIGIN_MANIFEST && (grant->rights & RIGHTS_CHANGE))
            list_add(planner->arena, &writable, grant->path);
    for_each(command, commands)
        for_each(path, writable)
            if (path_within(command->path, *path))
                list_add(planner->arena, &planner->plan->deny_rules,
                         (DenyRule){{command->path}, RIGHTS_CHANGE, command->why, command->line});
}

static void deny_certificates(Planner *planner, Text file)
{
    const char *path;
    if (file.text && expand_path(planner, file, &path, &(Error){0}))
        deny_under_grants(planner, path,
                          (DenyRule){.rights = RIGHTS_CHANGE,
                                     .why = "it says which servers the guard trusts",
                                     .line = file.line});
}

void deny_reach(Planner *planner)
{
    DenyRule fixed = {.rights = RIGHTS_CHANGE, .why = "it is the manifest, or on the way to it"};
    deny_path(planner, planner->manifest->file, fixed);
    fixed.why = "it is the manifest's lock";
    if (planner->manifest->lock_path)
        deny_under_grants(planner, planner->manifest->lock_path, fixed);
    fixed.why = "it holds the limits of calls";
    deny_path(planner, "/sys/fs/cgroup", fixed);
    fixed.why = "it holds the programs of the ebpf enforcer";
    deny_path(planner, "/sys/fs/bpf", fixed);
    list_add(
        planner->arena, &planner->plan->deny_rules,
        (DenyRule){{"/proc", "[0-9]*"}, fixed.rights, "it belongs to a process outside the call"});
    deny_own_programs(planner);
    deny_commands(planner);
    for_each(source, planner->manifest->sources) {
        deny_certificates(planner, source->ca);
        for_each(endpoint, source->endpoints)
            deny_certificates(planner, (Text){endpoint->service.ca_file, endpoint->line});
    }
}
