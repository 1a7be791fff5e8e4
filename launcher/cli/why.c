/* reach why */
#include "base/text.h"
#include "cli/commands.h"
#include "policy/plan/question.h"

static void print_opinion(const Plan *plan, const char *operation, const Opinion *opinion,
                          bool as_json)
{
    const char *rule = manifest_rule(plan->arena, plan->manifest, opinion->line);
    if (as_json) {
        print_json(json_pack("{so ss so sb sb so so so}", "tool", json_name(plan->tool->name.text),
                             "operation", operation, "target", json_name(opinion->target),
                             "allowed", opinion->is_allowed, "probe", opinion->is_probe, "why",
                             json_name(opinion->why), "rule", json_name(rule), "hint",
                             json_name(opinion->hint)));
        return;
    }
    print_line(stdout, "%s: %s %s",
               opinion->is_allowed ? "allowed"
               : opinion->is_probe ? "refused, as a probe"
                                   : "refused",
               operation, opinion->target);
    print_line(stdout, "  why: %s (%s)", opinion->why, rule ?: "the baseline");
    if (opinion->hint)
        print_line(stdout, "  hint: %s", opinion->hint);
}

static int run(Arena *arena, const Arguments *arguments)
{
    const char **operands = arguments->operands.items;
    const Word *operation = word_find(OPERATION_WORDS, operands[1]);
    SCOPED(manifest_free) Manifest manifest = {0};
    SCOPED(plan_free) Plan plan = {0};
    Opinion opinion;
    Error error;
    if (!operation) {
        error_set(&error, REASON_USAGE, 0, "`%.80s` is no operation; %s", operands[1],
                  word_advice(arena, OPERATION_WORDS, operands[1]));
        return trouble(&error);
    }
    if (!load_or_complain(arguments, &manifest))
        return STATUS_TROUBLE;
    if (!preview_plan(arena, &manifest, (Request){operands[0]}, NULL, &plan, &error) ||
        !plan_ask(&plan, (Operation)operation->value, operands[2], &opinion, &error))
        return trouble(&error);
    print_opinion(&plan, operation->word, &opinion, option_value(arguments, "json"));
    return opinion.is_allowed ? STATUS_FINE : STATUS_FINDINGS;
}

const Command COMMAND_WHY = {
    "why",
    {"reach why TOOL OPERATION TARGET",
     "Says whether a tool may do one thing, and which line decides.\n"
     "OPERATION is read, write, exec, connect, listen, signal or syscall. The exit status is 1 "
     "where\n"
     "it would be refused.",
     "reach why read_only write ./notes.txt", (const Option[]){OPTION_MANIFEST, OPTION_JSON, {0}}},
    3,
    run,
};
