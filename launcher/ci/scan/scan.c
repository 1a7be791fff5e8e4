#include "ci/scan/scan.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/apart.h"
#include "base/path.h"
#include "base/value.h"
#include "call/call.h"
#include "ci/scan/grading.h"
#include "policy/plan/executable.h"
#include "policy/plan/program.h"
#include "policy/plan/request_target.h"

/* With arguments, what these do is not in their own code. */
#define INTERPRETERS                                                                               \
    "@(python|node?(js)|perl|ruby|php|lua?(jit)|java|deno|bun|dotnet|?([gm])awk|?(ba|da|z|k)sh|"   \
    "busybox|env|timeout|?(io)nice|stdbuf|nohup|setsid|taskset|chrt|flock|time|xargs|unshare|"     \
    "setpriv|prlimit|sudo|uv?(x)|go|cargo|make|Rscript|tclsh|pypy)*([0-9.])"
/* Their functions are judged by name, where they are called. */
#define C_RUNTIME "@(ld-*|lib@(c|m|dl|rt|pthread|util|resolv|stdc++|gcc_s)).so*"

enum {
    MOST_SECONDS = 300, /* of the CPU, for one file */
    MOST_TRIALS = 100,
    LONGEST_QUOTATION = 300,
};

typedef struct {
    const ScanOptions *options;
    Arena *arena;
    const Tool *tool;
    const Plan *plan;
    json_t *report;
} Scan;

static const Acceptance *acceptance_of(const Tool *tool, const json_t *finding)
{
    if (equal(json_text_at(finding, "grade"), "observed")) /* the sandbox would refuse it anyway */
        return NULL;
    for_each(entry, tool->scan.accepted)
        if (fnmatch(entry->call.text, json_text_at(finding, "call"), 0) == 0 &&
            fnmatch(entry->function.text ?: "*", json_text_at(finding, "function"), 0) == 0 &&
            fnmatch(entry->file.text ?: "*", basename(json_text_at(finding, "file")), 0) == 0)
            return entry;
    return NULL;
}

/* Takes the finding, and completes it. */
static void scan_add_finding(const Scan *scan, json_t *finding)
{
    const Acceptance *acceptance = acceptance_of(scan->tool, finding);
    bool is_note =
        equal(json_text_at(finding, "grade"), "possible") && !scan->options->fails_on_possible;
    json_object_update_new(finding,
                           json_pack("{sb ss*}", "fails", !acceptance && !is_note, "accepted",
                                     acceptance ? acceptance->reason.text : NULL));
    if (acceptance)
        json_object_set_new(finding, "accepted_line", json_integer(acceptance->line));
    json_array_append_new(json_object_get(scan->report, "findings"), finding);
}

/* Says what the scan has not covered. */
PRINTF(2) static void scan_add_gap(const Scan *scan, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_array_append_new(json_object_get(scan->report, "not_analysed"),
                          json_name(arena_vformat(scan->arena, format, arguments)));
    va_end(arguments);
}

static json_t *grade_within_limits(const void *subject)
{
    setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_SECONDS, MOST_SECONDS});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    return grade_file(subject);
}

/* A file that crashes its reader must not take the scan with it. Returns whether it was read. */
static bool read_file_apart(const Scan *scan, const char *path, bool is_library)
{
    Subject subject = {scan->arena, scan->options->manifest, scan->tool, scan->plan, path,
                       is_library};
    SCOPED_JSON json_t *graded = apart(grade_within_limits, &subject);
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

/* Reads the tool's program and its libraries, which finds the branch that no trial took. */
static void scan_by_reading(const Scan *scan)
{
    const Plan *plan = scan->plan;
    if (tool_is_served(scan->tool)) {
        scan_add_gap(scan,
                     "the server %s was not read: its code is that of all its tools, and only a "
                     "trial covers one",
                     scan->tool->served.server.text);
        return;
    }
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

/* The schema's own examples; else one call made of its properties' first ones. */
static json_t *examples_of(const json_t *schema)
{
    json_t *examples = json_object_get(schema, "examples");
    if (json_array_size(examples))
        return json_incref(examples);
    json_t *made = json_object();
    const char *name;
    json_t *property;
    json_object_foreach(json_object_get(schema, "properties"), name, property)
        json_object_set(made, name, json_array_get(json_object_get(property, "examples"), 0));
    return json_pack("[o]", made);
}

static json_t *make_call(const void *input)
{
    Result result;
    SCOPED_FD int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    call_run(input, &result);
    json_t *summary = result_summary(&result);
    const Buffer *errors = &result.reply.errors.text;
    json_object_set_new(summary, "stderr", json_output(errors->data, errors->size));
    return summary;
}

/* Takes the finding, and adds it unless an earlier trial has. */
static void add_observed(const Scan *scan, const json_t *call, json_t *finding)
{
    size_t index;
    const json_t *known;
    json_array_foreach(json_object_get(scan->report, "findings"), index, known)
        if (json_equal(json_object_get(known, "message"), json_object_get(finding, "message")))
            return json_decref(finding);
    json_object_update_new(finding, json_pack("{ss ss}", "grade", "observed", "reach_id",
                                              json_text_at(call, "reach_id")));
    scan_add_finding(scan, finding);
}

static void add_violation(const Scan *scan, const json_t *call, const json_t *event)
{
    const char *operation = json_text_at(event, "operation");
    const char *target = json_text_at(event, "target");
    const char *deed =
        deed_on(scan->arena, (Operation)word_find(OPERATION_WORDS, operation)->value, target);
    bool is_guards = equal(json_text_at(event, "layer"), LAYER_GUARD);
    add_observed(scan, call,
                 json_pack("{ss ss ss ss ss ss}", "operation", operation, "call",
                           is_guards ? "a request" : json_text_at(event, "syscall"), "target",
                           target, "file", json_text_at(event, "exe"), "message",
                           arena_format(scan->arena, "tried to %s", deed), "remedy",
                           json_text_at(event, "hint")));
}

static void add_failure(const Scan *scan, const json_t *call, size_t number)
{
    Arena *arena = scan->arena;
    const char *errors = json_text_at(call, "stderr");
    bool is_invalid =
        equal(json_text_at(call, "status"), "denied") && !scan->options->arguments.data;
    const char *why =
        !call ? "its launcher was killed, or could not start"
        : !equal(json_text_at(call, "status"), "allowed")
            ? json_text_at(call, "message")
            : arena_format(arena, "it ended with status %s%s%.*s",
                           value_spelling(arena, json_object_get(call, "exit_code")),
                           *errors ? ": " : "", (int)MIN(strcspn(errors, "\n"), LONGEST_QUOTATION),
                           errors);
    scan_add_gap(scan, "trial %zu did not come to a clean end: %s%s", number, why,
                 is_invalid ? "; give --args, or `examples` in its `input_schema`" : "");
}

/* Returns whether it came to a clean end. */
static bool make_trial(const Scan *scan, Bytes arguments, size_t number)
{
    const ScanOptions *options = scan->options;
    CallInput input = {{scan->tool->name.text, arguments, options->command, .is_trial = true},
                       caller_same_user(),
                       {.manifest = options->manifest},
                       {.captures_output = true}};
    SCOPED_JSON json_t *call = apart(make_call, &input);
    size_t index;
    const json_t *event;
    json_array_foreach(json_object_get(call, "violations"), index, event)
        add_violation(scan, call, event);
    const char *status = json_text_at(call, "status");
    if (equal(status, "violation") && equal(json_text_at(call, "reason"), "schema_mismatch"))
        add_observed(scan, call,
                     json_pack("{ss ss ss ss}", "operation", "output", "call", "output_schema",
                               "message", json_text_at(call, "message"), "remedy",
                               "mend the tool's output, or its `output_schema`"));
    else if (equal(status, "allowed") && !json_integer_value(json_object_get(call, "exit_code")))
        return !index;
    else if (!index)
        add_failure(scan, call, number);
    return false;
}

/* Runs the tool in its real sandbox, and reports what that refused. */
static void scan_by_running(const Scan *scan)
{
    const Tool *tool = scan->tool;
    Bytes given = scan->options->arguments;
    if (!tool_is_harmless(tool) && !scan->options->allows_effects) {
        scan_add_gap(scan, "it was not run, since it has a side effect or privileges; to run it, "
                           "give --allow-effects");
        return;
    }
    SCOPED_JSON json_t *examples = examples_of(tool->input_schema.root);
    size_t count = given.data ? 1 : json_array_size(examples);
    if (count > MOST_TRIALS)
        scan_add_gap(scan, "only the first %zu of its examples were tried", count = MOST_TRIALS);
    json_int_t clean = 0;
    for (size_t i = 0; i < count; i++) {
        SCOPED_MEMORY char *example = json_line(json_array_get(examples, i));
        clean += make_trial(scan, given.data ? given : (Bytes){example, strlen(example)}, i + 1);
    }
    json_object_update_new(
        scan->report, json_pack("{sI sI}", "trials", (json_int_t)count, "clean_trials", clean));
}

static const char *status_of(const json_t *report)
{
    size_t index;
    const json_t *finding;
    json_array_foreach(json_object_get(report, "findings"), index, finding)
        if (json_flag_at(finding, "fails"))
            return "failed";
    return json_flag_at(report, "read") ||
                   json_integer_value(json_object_get(report, "clean_trials"))
               ? "passed"
               : "unscanned";
}

json_t *scan_tool(const ScanOptions *options, Arena *arena, const Tool *tool, const Plan *plan)
{
    Scan scan = {options, arena, tool, plan,
                 json_pack("{ss so si sb si si s[] s[]}", "tool", tool->name.text, "rule",
                           json_name(manifest_rule(arena, options->manifest, tool->line)), "line",
                           tool->line, "read", false, "trials", 0, "clean_trials", 0, "findings",
                           "not_analysed")};
    bool has_code = plan->argv.count || tool_is_served(tool);
    if (!has_code)
        scan_add_gap(&scan, "it has no `command`; give one after `--`");
    if (has_code && options->runs)
        scan_by_running(&scan);
    if (has_code && options->reads)
        scan_by_reading(&scan);
    json_object_set_new(scan.report, "status", json_string(status_of(scan.report)));
    return scan.report;
}
