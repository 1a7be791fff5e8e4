/* reach doctor: finds out what this host can do by making a real call, which must be refused one
 * read. The call has a manifest and a journal of its own. */
#include <fcntl.h>
#include <sys/utsname.h>

#include "audit/journal/journal.h"
#include "base/apart.h"
#include "base/path.h"
#include "call/call.h"
#include "call/users.h"
#include "cli/commands.h"
#include "cli/show.h"
#include "sandbox/ebpf/requirements.h"
#include "sandbox/setup/landlock.h"

#define TRIAL_MANIFEST "reach: {tools: [{name: trial, stdin: none}]}\n"
#define FORBIDDEN "/proc/cmdline" /* every host has it, and no baseline does */
#define NEEDS_CONTROLLERS                                                                          \
    "name a delegated cgroup v2 with --cgroup, or use `systemd-run --user --scope -p "             \
    "Delegate=yes`"
#define NEEDS_NAMESPACES "allow unprivileged user namespaces, or run as root outside a container"

static const struct {
    const char *promise;
    const char *mechanism;
    const char *advice;
} ADVICE[] = {
    {"memory", "sampled", "a short burst can pass the limit; for an exact one, " NEEDS_CONTROLLERS},
    {"processes", "sampled",
     "a short burst can pass the limit; for an exact one, " NEEDS_CONTROLLERS},
    {"cpu", NO_PROTECTION, "only the timeout bounds it; " NEEDS_CONTROLLERS},
    {"scratch", NO_PROTECTION, "its size has no limit; " NEEDS_NAMESPACES},
    {"isolation", "broker", "the tool sees the numbers of other processes; " NEEDS_NAMESPACES},
};

static bool write_trial_manifest(const char *path)
{
    SCOPED_FD int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd >= 0 && write_all(fd, TRIAL_MANIFEST, strlen(TRIAL_MANIFEST));
}

/* Returns NULL, or what is wrong. */
static const char *judge_trial(Arena *arena, const Result *result)
{
    if (!result->has_executed)
        return arena_copy(arena, result->outcome.message);
    for_each(event, result->events.of[EVENT_VIOLATION])
        if (equal(event->target, FORBIDDEN) && result_tool_status(result) != 0)
            return NULL;
    return arena_format(arena,
                        "the trial's read of " FORBIDDEN
                        " was not refused and recorded (%s); report this as a bug",
                        result->outcome.message);
}

/* In a process of its own, since a call gives up root's privileges. */
static json_t *make_trial_call(const void *host)
{
    const char *command[] = {"/bin/sh", "-c", "exec <\"$0\"", FORBIDDEN, NULL};
    SCOPED(result_free) Result result;
    call_run(&(CallInput){{"trial", .command = {command, COUNT(command) - 1}},
                          caller_same_user(),
                          *(const Host *)host,
                          {.captures_output = true}},
             &result);
    return json_pack("{so so so}", "fault", json_name(judge_trial(&result.arena, &result)),
                     "enforcer", json_name(result.enforcer), "protections",
                     protections_json(&result.protections));
}

/* Adds what `work` has found to the report, and returns its `fault` or NULL. */
static const char *check_apart(Arena *arena, json_t *(*work)(const void *), const void *context,
                               json_t *report)
{
    SCOPED_JSON json_t *found = apart(work, context);
    const char *fault =
        found ? arena_copy(arena, json_text_at(found, "fault"))
              : "a check did not come to its end; raise the limits on processes and memory";
    json_object_del(found, "fault");
    json_object_update(report, found);
    return *fault ? fault : NULL;
}

static const char *run_trial(Arena *arena, const char *cgroup, Enforcer enforcer, json_t *report)
{
    const char *temporary = getenv("TMPDIR");
    char *folder = arena_format(arena, "%s/reach-doctor-XXXXXX",
                                temporary && *temporary == '/' ? temporary : "/tmp");
    if (!mkdtemp(folder))
        return arena_format(arena, "cannot make %s: %m; set $TMPDIR to a writable folder", folder);
    const char *state = path_resolve(arena, folder).path;
    const char *manifest = path_join(arena, state, MANIFEST_NAME);
    const char *fault = NULL;
    if (write_trial_manifest(manifest)) {
        Host host = {manifest, .state_folder = state, .cgroup = cgroup, .enforcer = enforcer};
        fault = check_apart(arena, make_trial_call, &host, report);
    } else {
        fault =
            arena_format(arena, "cannot write %s: %m; set $TMPDIR to a writable folder", manifest);
    }
    remove_tree(folder);
    return fault;
}

/* `auto` passes over ebpf in silence. A call that asks for it says why. */
static json_t *check_ebpf(Arena *arena, const char *cgroup, bool are_in_use)
{
    SCOPED_JSON json_t *unused = json_object();
    const char *fault = are_in_use ? NULL : run_trial(arena, cgroup, ENFORCER_EBPF, unused);
    json_t *lacks = json_object();
    for (const Need *need = EBPF_REQUIREMENTS; fault && need->name; need++)
        if (!need->is_met())
            json_object_set_new(lacks, need->name, json_string(need->remedy));
    return json_pack("{sb so so}", "ok", !fault, "lacks", lacks, "message", json_name(fault));
}

/* In a process of its own, which may have to become the sidecar's user. */
static json_t *try_journal(const void *unused)
{
    (void)unused;
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(journal_close) Journal journal = {0};
    const char *state;
    Error error;
    bool is_usable = act_as_state_owner(NULL, &error) &&
                     state_folder_locate(&arena, NULL, &state, &error) &&
                     journal_open(&journal, &arena, state, &error);
    return json_pack("{so so}", "journal", json_name(journal.path), "fault",
                     json_name(is_usable ? NULL : error.message));
}

static json_t *advice_on(const json_t *protections)
{
    json_t *advice = json_object();
    for (size_t i = 0; i < COUNT(ADVICE); i++)
        if (equal(json_text_at(protections, ADVICE[i].promise), ADVICE[i].mechanism))
            json_object_set_new(advice, ADVICE[i].promise, json_string(ADVICE[i].advice));
    return advice;
}

static void print_ebpf(const json_t *ebpf)
{
    json_t *lacks = json_object_get(ebpf, "lacks");
    const char *need;
    json_t *remedy;
    json_object_foreach(lacks, need, remedy)
        print_line(stdout, "%-18slacks %s: %s", "ebpf", need, json_string_value(remedy));
    if (!json_object_size(lacks) && *json_text_at(ebpf, "message"))
        print_line(stdout, "%-18s%s", "ebpf", json_text_at(ebpf, "message"));
}

static void print_report(const json_t *report)
{
    static const char *const FIELDS[] = {"kernel", "landlock_abi", "enforcer", "journal"};
    const char *promise;
    json_t *item;
    size_t index;
    for (size_t i = 0; i < COUNT(FIELDS); i++)
        show_field(report, FIELDS[i]);
    print_ebpf(json_object_get(report, "ebpf"));
    putchar('\n');
    json_object_foreach(json_object_get(report, "protections"), promise, item) {
        const char *advice = json_text_at(json_object_get(report, "advice"), promise);
        print_line(stdout, "%-18s%s%s%s", promise, json_string_value(item), *advice ? ": " : "",
                   advice);
    }
    json_array_foreach(json_object_get(report, "problems"), index, item)
        print_line(stdout, "problem: %s", json_string_value(item));
    puts(index ? "\nReach cannot run tools here."
               : "\nA trial call ran confined, and its forbidden read was refused and recorded.");
}

static int run(Arena *arena, const Arguments *arguments)
{
    struct utsname host;
    uname(&host);
    SCOPED_JSON json_t *report =
        json_pack("{so si}", "kernel", json_name(host.release), "landlock_abi", landlock_abi());
    const char *cgroup = option_value(arguments, "cgroup");
    const char *faults[] = {check_apart(arena, try_journal, NULL, report),
                            run_trial(arena, cgroup, ENFORCER_AUTO, report)};
    json_object_set_new(report, "ebpf",
                        check_ebpf(arena, cgroup, equal(json_text_at(report, "enforcer"), "ebpf")));
    Strings problems = {0};
    for (size_t i = 0; i < COUNT(faults); i++)
        if (faults[i])
            list_add(arena, &problems, faults[i]);
    json_object_update_new(
        report, json_pack("{so so sb}", "advice", advice_on(json_object_get(report, "protections")),
                          "problems", json_names(problems), "ok", !problems.count));
    if (option_value(arguments, "json"))
        print_json(json_incref(report));
    else
        print_report(report);
    return problems.count ? STATUS_FINDINGS : STATUS_FINE;
}

const Command COMMAND_DOCTOR = {
    "doctor",
    {"reach doctor",
     "Tests this host with a trial call.\nIt shows which mechanism holds each promise, and how to "
     "get a stronger one.",
     "reach doctor", (const Option[]){OPTION_CGROUP, OPTION_JSON, {0}}},
    .run = run,
};
