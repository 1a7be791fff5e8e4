/* reach why */
#include "base/text.h"
#include "cli/commands.h"
#include "guard/question.h"

static void print_answer(const char *tool, const char *rule, const char *operation,
                         const PlanAnswer *answer, bool as_json)
{
    if (as_json) {
        print_json(json_pack("{so ss so sb sb so so so ss*}", "tool", json_name(tool), "operation",
                             operation, "target", json_name(answer->target), "allowed",
                             answer->is_allowed, "probe", answer->is_probe, "why",
                             json_name(answer->why), "rule", json_name(rule), "hint",
                             json_name(answer->hint), "note", answer->note));
        return;
    }
    print_line(stdout, "%s: %s %s",
               answer->is_allowed ? "allowed"
               : answer->is_probe ? "refused, as a probe"
                                  : "refused",
               operation, answer->target);
    print_line(stdout, "  why: %s (%s)", answer->why, rule ?: "the baseline");
    if (answer->hint)
        print_line(stdout, "  hint: %s", answer->hint);
    if (answer->note)
        print_line(stdout, "  note: %s", answer->note);
}

static int run(Arena *arena, const Arguments *arguments)
{
    const char **operands = arguments->operands.items;
    const Word *operation = word_find(OPERATION_WORDS, operands[1]);
    SCOPED(manifest_free) Manifest manifest = {0};
    SCOPED(plan_free) Plan plan = {0};
    PlanAnswer answer;
    Error error;
    if (!operation) {
        error_set(&error, REASON_USAGE, 0, "`%.80s` is no operation; %s", operands[1],
                  word_advice(arena, OPERATION_WORDS, operands[1]));
        return trouble(&error);
    }
    if (!load_or_complain(arguments, &manifest))
        return STATUS_TROUBLE;
    if (!preview_plan(arena, &(PlanInput){&manifest}, operands[0], &plan, &error) ||
        !plan_ask(arena, &plan, &manifest, (Operation)operation->value, operands[2], &answer,
                  &error) ||
        !guard_ask(arena, &plan, (Operation)operation->value, &answer, &error))
        return trouble(&error);
    const Served *served = &manifest_tool(&manifest, operands[0])->served;
    if (answer.is_allowed && served->is_shared && !answer.note)
        answer.note =
            "its server is `shared`, so it may do all that any of that server's tools may";
    print_answer(plan.declared.name, manifest_rule(arena, &manifest, answer.line), operation->word,
                 &answer, option_value(arguments, "json"));
    return answer.is_allowed ? STATUS_FINE : STATUS_FINDINGS;
}

const Command COMMAND_WHY = {
    "why",
    {"reach why TOOL OPERATION TARGET",
     "Says whether a tool may do one thing, and which line decides.\n"
     "OPERATION is read, write, exec, connect, listen, signal or syscall. A table, a key or a\n"
     "request is read or written, as in postgres://db/shop/public.orders or\n"
     "'GET https://api.example.com/v1/tickets'. The exit status is 1 where it would be refused.",
     "reach why read_only write ./notes.txt", (const Option[]){OPTION_MANIFEST, OPTION_JSON, {0}}},
    3,
    run,
};
