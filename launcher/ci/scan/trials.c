#include "ci/scan/trials.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/apart.h"
#include "base/value.h"
#include "call/call.h"

enum {
    MOST_TRIALS = 100,
    LONGEST_QUOTATION = 300,
};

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

static bool is_known(const Scan *scan, const json_t *finding)
{
    size_t index;
    const json_t *known;
    json_array_foreach(json_object_get(scan->report, "findings"), index, known)
        if (json_equal(json_object_get(known, "message"), json_object_get(finding, "message")))
            return true;
    return false;
}

static void add_observed(const Scan *scan, const json_t *call, json_t *finding)
{
    json_object_update_new(finding, json_pack("{ss ss}", "grade", "observed", "reach_id",
                                              json_text_at(call, "reach_id")));
    if (is_known(scan, finding))
        json_decref(finding);
    else
        scan_add_finding(scan, finding);
}

static void add_violation(const Scan *scan, const json_t *call, const json_t *event)
{
    const char *operation = json_text_at(event, "operation");
    const char *message =
        arena_format(scan->arena, "tried to %s %s",
                     operation_deed((Operation)word_find(OPERATION_WORDS, operation)->value),
                     json_text_at(event, "target"));
    add_observed(scan, call,
                 json_pack("{ss ss ss ss ss ss}", "operation", operation, "call",
                           json_text_at(event, "syscall"), "target", json_text_at(event, "target"),
                           "file", json_text_at(event, "exe"), "message", message, "remedy",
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

void scan_by_running(const Scan *scan)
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
