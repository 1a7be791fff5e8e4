#include "ci/scan/reading.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/resource.h>

#include "base/apart.h"
#include "base/path.h"
#include "ci/scan/grading.h"
#include "policy/plan/executable.h"
#include "policy/plan/program.h"

/* With arguments, what these do is not in their own code. */
#define INTERPRETERS                                                                               \
    "@(python|node?(js)|perl|ruby|php|lua?(jit)|java|deno|bun|dotnet|?([gm])awk|?(ba|da|z|k)sh|"   \
    "busybox|env|timeout|?(io)nice|stdbuf|nohup|setsid|taskset|chrt|flock|time|xargs|unshare|"     \
    "setpriv|prlimit|sudo|uv?(x)|go|cargo|make|Rscript|tclsh|pypy)*([0-9.])"
/* Their functions are judged by name, where they are called. */
#define C_RUNTIME "@(ld-*|lib@(c|m|dl|rt|pthread|util|resolv|stdc++|gcc_s)).so*"

enum {
    MOST_SECONDS = 300 /* of the CPU, for one file */
};

static json_t *grade_within_limits(const void *subject)
{
    setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_SECONDS, MOST_SECONDS});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    return grade_file(subject);
}

/* A file that crashes its reader must not take the scan with it. Returns whether it was read. */
static bool read_file_apart(const Scan *scan, const char *path, bool is_library)
{
    SCOPED_JSON json_t *graded = apart(grade_within_limits, &(Subject){scan, path, is_library});
    const char *fault = graded ? json_text_at(graded, "fault") : "it is damaged, or took too long";
    const char *calls = "";
    size_t index;
    json_t *item;
    json_array_foreach(json_object_get(graded, "findings"), index, item)
        scan_add_finding(scan, json_incref(item));
    json_array_foreach(json_object_get(graded, "brings_in"), index, item)
        calls = arena_join(scan->arena, calls, ", ", json_string_value(item));
    if (*fault)
        scan_add_gap(scan, "%s was not read: %s", path, fault);
    if (*json_text_at(graded, "stripped"))
        scan_add_gap(scan, "%s is stripped, so %s; scan it before stripping", path,
                     json_text_at(graded, "stripped"));
    if (*calls && !is_library)
        scan_add_gap(scan, "the code that it starts or loads with %s was not read", calls);
    return !*fault;
}

static bool is_interpreted(const Scan *scan, const char *program)
{
    SCOPED_FD int fd = open(program, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return executable_start(scan->arena, fd).format == FORMAT_SCRIPT ||
           (scan->plan->argv.count > 1 &&
            fnmatch(INTERPRETERS, path_name(program), FNM_EXTMATCH) == 0);
}

void scan_by_reading(const Scan *scan)
{
    const Plan *plan = scan->plan;
    const char *program = plan_find_program(scan->arena, plan);
    if (!program) {
        scan_add_gap(scan, "there is no command `%s` to read; build or install it",
                     plan->argv.items[0]);
        return;
    }
    if (is_interpreted(scan, program)) {
        scan_add_gap(
            scan, "%s was not read: it is a script or runs other code, which only a trial covers",
            program);
        return;
    }
    if (!read_file_apart(scan, program, false))
        return;
    json_object_set_new(scan->report, "read", json_true());
    Strings missing = {0};
    Strings libraries = plan_libraries(scan->arena, plan, program, &missing);
    for_each(name, missing)
        if (fnmatch(C_RUNTIME, *name, FNM_EXTMATCH) != 0)
            scan_add_gap(scan, "the library %s was not found, and so not read", *name);
    for_each(library, libraries)
        if (fnmatch(C_RUNTIME, path_name(*library), FNM_EXTMATCH) != 0 ||
            !path_below(*library, "/usr"))
            read_file_apart(scan, *library, true);
}
