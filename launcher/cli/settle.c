/* reach settle */

#include "audit/journal/decisions.h"
#include "cli/state_command.h"
#include "state/locks.h"
#include "state/repeats.h"

static const Word OUTCOME_WORDS[] = {{"succeeded", true}, {"failed", false}, {0}};

/* A person's earlier word can be corrected, but not the tool's own. */
static bool is_open(StateCommand *command, const char *id, const Repeat *repeat)
{
    if (!repeat->key || repeat->session)
        return fail(&command->error, REASON_USAGE,
                    "no call `%.80s` holds an idempotency key; give the whole Reach ID that the "
                    "outcome_unknown names",
                    id);
    if (repeat->state == REPEAT_DONE)
        return fail(&command->error, REASON_POLICY_DENIED,
                    "%s ended with status 0, so its outcome is known; give a new action a new key",
                    id);
    return lock_is_free(&command->store, id) ||
           fail(&command->error, REASON_ENTITY_LOCKED, "%s is still running; let it end", id);
}

static int run(Arena *arena, const Arguments *arguments)
{
    SCOPED(command_free) StateCommand command = {0};
    const char *id = in_lower_case(arena, arguments->operands.items[0]);
    int has_succeeded;
    if (!option_word(arena, "outcome", OUTCOME_WORDS,
                     option_value(arguments, "outcome") ?: "succeeded", &has_succeeded,
                     &command.error) ||
        !command_open(&command, arena, arguments, STORE_WRITES_DURABLY))
        return command_fail(&command);
    Repeat repeat = repeat_by_call(&command.store, id);
    if (!is_open(&command, id, &repeat))
        return command_fail(&command);
    const char *outcome = word_name(OUTCOME_WORDS, has_succeeded);
    repeat.state = REPEAT_SETTLED;
    (has_succeeded ? repeat_save : repeat_forget)(&command.store, &repeat);

    json_t *settled = store_keep(&command.store, json_pack("{ss ss ss}", "call", id, "tool",
                                                           repeat.tool, "outcome", outcome));
    json_t *details = options_decision(arena, arguments);
    json_object_update(details, settled);
    if (!command_commit(&command, record_decision(arguments->caller, "settle", details)))
        return command_fail(&command);
    return command_report(&command, json_incref(settled), "%s counts as %s: %s", id, outcome,
                          has_succeeded ? "a repeat runs nothing. If it took no effect, settle it "
                                          "again with --outcome failed"
                                        : "a repeat will run");
}

const Command COMMAND_SETTLE = {
    "settle",
    {"reach settle REACH_ID",
     "Ends an outcome_unknown, once a person knows what the call did.\nThe exit status is 1 where "
     "it is still running, or has ended by itself.",
     "reach settle 019b5661-7c40-7d11-a3f2-5be0c1d2e3f4 --outcome failed",
     (const Option[]){{"outcome", "WORD", "succeeded (the default), or failed to let a repeat run"},
                      OPTIONS_DECISION,
                      OPTION_JSON,
                      {0}}},
    1,
    run,
};
