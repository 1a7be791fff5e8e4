/* The gates that count calls within a sliding window, and failures in a row. */
#include <inttypes.h>

#include "base/value.h"
#include "policy/gates/checks.h"

typedef struct {
    const char *meter; /* what is counted; the same text and window are the same count */
    uint64_t amount;
    uint64_t limit;
    uint64_t window_ms;
    Reason reason;
    int line;
    const char *refusal; /* "X has reached its limit of Y" */
} Window;
typedef LIST(Window) Windows;

static bool retry_after(Error *error, uint64_t wait_ms)
{
    error_add(error, "Try again in %" PRIu64 " s", (wait_ms + 999) / 1000);
    error->retry_after_ms = wait_ms;
    return false;
}

static void add_once(Arena *arena, Uses *uses, Use use)
{
    for_each(earlier, *uses)
        if (earlier->meter == use.meter)
            return;
    list_add(arena, uses, use);
}

/* Adds a use for each. Where some are full, the one that stays so longest refuses. */
static bool windows_have_room(const GateInput *input, Windows windows, Uses *uses, Error *error)
{
    const Window *fullest = NULL;
    uint64_t longest_ms = 0;
    for_each(window, windows) {
        if (!window->limit || !window->amount)
            continue;
        gate_cite(input, window->line);
        if (window->amount > window->limit)
            return fail_at(error, window->reason, window->line,
                           "%s, which this one call would pass; use a cheaper tool",
                           window->refusal);
        const char *meter =
            arena_format(input->arena, "%" PRIu64 " %s", window->window_ms, window->meter);
        Use use = {digest_number(meter), digest_number(input->reach_id), window->amount,
                   window->window_ms};
        uint64_t wait_ms = meter_wait_ms(input->store, &use, window->limit);
        add_once(input->arena, uses, use);
        if (wait_ms > longest_ms) {
            longest_ms = wait_ms;
            fullest = window;
        }
    }
    if (!fullest)
        return true;
    error_set(error, fullest->reason, fullest->line, "%s, and has no room left", fullest->refusal);
    return retry_after(error, longest_ms);
}

/* `refusal` is followed by the rate. */
static bool rates_have_room(const GateInput *input, const char *meter, Rates rates,
                            const char *refusal, Uses *uses, Error *error)
{
    Windows windows = {0};
    for_each(rate, rates)
        list_add(input->arena, &windows,
                 (Window){meter, 1, rate->count, rate->window_ms, REASON_RATE_LIMITED, rate->line,
                          arena_format(input->arena, "%s %s", refusal, rate->text)});
    return windows_have_room(input, windows, uses, error);
}

/* A session that makes the same call over and over is stuck in a loop. */
bool gate_identical(const GateInput *input, const char *tool, const Session *session,
                    json_t *arguments, Uses *uses, Error *error)
{
    const Rates *rates = &input->manifest->session.identical_calls;
    if (!session->id || !rates->count)
        return true;
    SCOPED_JSON json_t *call = json_pack("[s I I s O o]", session->id,
                                         (json_int_t)session->began_ms, (json_int_t)session->resets,
                                         tool, arguments, json_names(input->request->command));
    return rates_have_room(input, value_key(input->arena, call), *rates,
                           "the session may make this identical call", uses, error);
}

/* A tool's rate limits, over all callers. */
bool gate_rate(const GateInput *input, const char *tool, Rates rates, Uses *uses, Error *error)
{
    return rates_have_room(input, tool, rates,
                           arena_format(input->arena, "%s has a rate limit of", tool), uses, error);
}

#define MINUTE_MS UINT64_C(60000)
#define DAY_MS (MINUTE_MS * 60 * 24)

static json_t *set_of(Texts texts)
{
    json_t *set = json_object();
    for_each(text, texts)
        json_object_set_new(set, text->text, json_null());
    return set;
}

/* By what the rule says and not by its line, so that an edit elsewhere keeps the count. */
static const char *meter_of(Arena *arena, const Allowance *allowance, const char *unit)
{
    const AgentRule *rule = allowance->rule;
    SCOPED_JSON json_t *name =
        json_pack("[s s o o o o o]", unit, allowance->agent->name.text, set_of(rule->tools),
                  set_of(rule->groups), set_of(rule->environments), set_of(rule->roles),
                  set_of(rule->fields));
    return value_key(arena, name);
}

/* The quota of each rule that allows an agent's call, over all its sessions. */
bool gate_quota(const GateInput *input, uint64_t cost, Allowances allowances, Uses *uses,
                Error *error)
{
    Arena *arena = input->arena;
    Windows windows = {0};
    for_each(allowance, allowances) {
        const struct {
            Amount limit;
            Unit unit;
            uint64_t window_ms;
            const char *words;
        } quotas[] = {
            {allowance->rule->per_minute, UNIT_COUNT, MINUTE_MS, "calls a minute"},
            {allowance->rule->per_day, UNIT_COUNT, DAY_MS, "calls a day"},
            {allowance->rule->cost_per_day, UNIT_COST, DAY_MS, "in cost a day"},
        };
        for (size_t i = 0; i < COUNT(quotas); i++) {
            bool is_cost = quotas[i].unit == UNIT_COST;
            if (quotas[i].limit.value)
                list_add(
                    arena, &windows,
                    (Window){
                        meter_of(arena, allowance, is_cost ? "cost" : "calls"), is_cost ? cost : 1,
                        quotas[i].limit.value, quotas[i].window_ms,
                        quotas[i].window_ms == DAY_MS ? REASON_QUOTA_EXCEEDED : REASON_RATE_LIMITED,
                        quotas[i].limit.line,
                        arena_format(arena, "the agent %s has a quota of %s %s",
                                     allowance->agent->name.text,
                                     amount_format(arena, quotas[i].unit, quotas[i].limit.value),
                                     quotas[i].words)});
        }
    }
    return windows_have_room(input, windows, uses, error);
}

/* A tool that keeps failing is left alone for a while. Then one call tries it. */
bool gate_breaker(const GateInput *input, const char *tool, const BreakerRule *rule,
                  Breaker *breaker, Error *error)
{
    if (!rule->line)
        return true;
    gate_cite(input, rule->line);
    *breaker = breaker_load(input->store, tool);
    uint64_t cool_ms = breaker->opened_ms + rule->cool_down.value;
    uint64_t now = store_now(input->store);
    if (breaker->failures < rule->failures.value || now >= cool_ms)
        return true;
    error_set(error, REASON_CIRCUIT_OPEN, rule->line,
              "%s keeps failing (%" PRIu64 " in a row), and is cooling down", tool,
              breaker->failures);
    return retry_after(error, cool_ms - now);
}

bool is_breaker_trial(const BreakerRule *rule, Breaker breaker)
{
    return rule->line && breaker.failures >= rule->failures.value;
}
