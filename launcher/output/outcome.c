#include "output/outcome.h"

#include <inttypes.h>

#include "output/sizes.h"
#include "policy/manifest/words.h"
#include "policy/plan/request_target.h"

static void describe_limit(Result *result, const PlannedTool *tool, const Limits *limits,
                           Reason limit)
{
    const struct {
        Reason reason;
        Amount amount;
        Unit unit;
        const char *key;
        const char *verb;
    } kinds[] = {
        {REASON_TIMEOUT, limits->timeout, UNIT_MILLISECONDS, "timeout",
         "was killed at its timeout"},
        {REASON_MEMORY_LIMIT, limits->memory, UNIT_BYTES, "memory",
         "was killed at its memory limit"},
        {REASON_PROCESS_LIMIT, limits->processes, UNIT_COUNT, "processes",
         "passed its limit on processes and threads"},
        {REASON_SCRATCH_LIMIT, limits->scratch, UNIT_BYTES, "scratch", "filled its scratch space"},
        {REASON_FILE_SIZE_LIMIT, limits->file_size, UNIT_BYTES, "file_size",
         "passed its limit on a file's size"},
    };
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (kinds[i].reason == limit)
            error_set(&result->outcome, limit, kinds[i].amount.line ?: tool->line,
                      "%s %s of %s; if it needs more, raise `sandbox.limits.%s`", tool->name,
                      kinds[i].verb,
                      amount_format(&result->arena, kinds[i].unit, kinds[i].amount.value),
                      kinds[i].key);
}

static Reason violation_reason(const PlannedTool *tool)
{
    return tool->on_violation == ON_VIOLATION_WARN ? REASON_OK : REASON_UNDECLARED_ACCESS;
}

static void describe_violation(Result *result, const PlannedTool *tool)
{
    const Event *first = &result->events.of[EVENT_VIOLATION].items[0];
    size_t others = result->events.of[EVENT_VIOLATION].count - 1;
    error_set(&result->outcome, violation_reason(tool), 0,
              "%s is %s %s tool, and tried to %.1500s%s", tool->name,
              tool->level == LEVEL_ADMIN ? "an" : "a", word_name(LEVEL_WORDS, (int)tool->level),
              deed_on(&result->arena, first->operation, first->target),
              others ? arena_format(&result->arena, " (and %zu more)", others) : "");
    result->rule = first->rule;
}

/* A tool under a view could put its data in a target. */
static void count_violations(Result *result, const PlannedTool *tool)
{
    uint64_t count = 0;
    for_each(event, result->events.of[EVENT_VIOLATION])
        count += event->count;
    error_set(&result->outcome, violation_reason(tool), tool->line,
              "%s tried to go beyond its plan %" PRIu64 " time%s; since its output is filtered, "
              "give the user the Reach ID",
              tool->name, count, count == 1 ? "" : "s");
}

void outcome_decide(Result *result, const PlannedTool *tool, const Limits *limits,
                    const OutputRules *rules, Reason limit)
{
    if (limit == REASON_OUTPUT_TOO_LARGE)
        error_set(&result->outcome, limit, rules->payload.line ?: tool->line,
                  "%s was killed once it had printed over %s; ask it for less", tool->name,
                  amount_format(&result->arena, UNIT_BYTES, most_gathered_bytes(rules)));
    else if (limit == REASON_CANCELLED)
        error_set(&result->outcome, limit, 0,
                  "the caller cancelled the call or went away, so %s was killed", tool->name);
    else if (limit != REASON_OK)
        describe_limit(result, tool, limits, limit);
    else if (result->events.of[EVENT_VIOLATION].count && tool->has_view)
        count_violations(result, tool);
    else if (result->events.of[EVENT_VIOLATION].count)
        describe_violation(result, tool);
    else if (result->events.unjudged) /* or a flood of probes could hide one */
        error_set(&result->outcome, violation_reason(tool), tool->line,
                  "%s was refused faster than that could be recorded, and %" PRIu64
                  " refusals may have been violations; follow the hints of its probes, or use "
                  "--enforcer landlock to see them all",
                  tool->name, result->events.unjudged);
}

static void warn(Result *result, const char *sentence)
{
    if (*result->outcome.message)
        error_add(&result->outcome, "%s", sentence);
    else
        error_set(&result->outcome, REASON_OK, 0, "%s", sentence);
}

/* A tool that has failed keeps its own status. One under a view could put its data in a name. */
void outcome_add_left_behind(Result *result, const PlannedTool *tool, const LeftBehind *left)
{
    Arena *arena = &result->arena;
    const char *who =
        tool->has_view ? "a process" : arena_format(arena, "the process `%s`", left->name);
    if (left->count > 1 && !tool->has_view)
        who = arena_format(arena, "%s and %u more", who, left->count - 1);
    warn(result,
         arena_format(arena,
                      "%s exited and left %s %s, which Reach then ended%s; have the tool wait for "
                      "its children, or stop them, before it exits",
                      tool->name, who, left->was_at_work ? "at work" : "waiting",
                      left->was_at_work ? ", so that work is unfinished" : ""));
    if (left->was_at_work && result_exit_status(result) == 0)
        result->outcome.reason = result->ending.limit = REASON_CHILDREN_KILLED;
}

void outcome_add_interruption(Result *result, const PlannedTool *tool)
{
    warn(result,
         arena_format(&result->arena,
                      "%s handles signals, and one may have made a syscall such as open fail "
                      "with EINTR, since Reach could not trace it; let the launcher use "
                      "ptrace, and do not run it under a debugger",
                      tool->name));
}

void outcome_add_lost_guard(Result *result)
{
    warn(result, "the guard was killed or has failed, which ended the tool's connections; check "
                 "what became of its last requests before you call it again");
    if (!result->outcome.reason)
        result->outcome.reason = REASON_OUTCOME_UNKNOWN;
}
