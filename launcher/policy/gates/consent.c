/* Finds each reason why a person has to agree to the call. It refuses nothing. */
#include <inttypes.h>

#include "base/fold.h"
#include "base/value.h"
#include "policy/gates/checks.h"

/* What cannot be judged counts as risky: "5,000" may be 5000 to the tool. */
static bool value_is_risky(const RiskRule *rule, const json_t *value, int64_t *work)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *text = value_spelling(&arena, value);
    if (json_is_array(value) || json_is_object(value) ||
        (json_is_string(value) && strlen(text) != json_string_length(value)))
        return true;
    SCOPED_JSON json_t *number = rule->above.line ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
    if (json_is_number(number) && json_number_value(number) <= rule->above.value)
        return false;
    *work -= (int64_t)rule->equals.count * 16;
    bool matches = !rule->matches.line;
    for_each(pattern, rule->matches)
        matches = matches || pattern_forbids(pattern, text, work);
    return *work < 0 ||
           (matches && (!rule->equals.line || value_is_among(value, rule->equals, true)));
}

/* At any depth: an amount is no smaller for being in an object of options. */
static bool holds_risky(const RiskRule *rule, const json_t *value, int64_t *work)
{
    size_t index;
    const char *name;
    json_t *member;
    json_array_foreach(value, index, member)
        if (holds_risky(rule, member, work))
            return true;
    json_object_foreach((json_t *)value, name, member) {
        const json_t *item;
        for (size_t i = 0; names_alike(name, rule->argument.text) && (item = value_item(member, i));
             i++)
            if (!json_is_null(item) && value_is_risky(rule, item, work))
                return true;
        if (holds_risky(rule, member, work))
            return true;
    }
    return false;
}

static bool rule_matches(const RiskRule *rule, const char *environment, const json_t *arguments,
                         int64_t *work)
{
    if (environment && !texts_admit(rule->environments, environment)) /* none may be any */
        return false;
    return !rule->argument.text || holds_risky(rule, arguments, work);
}

void consent_require(const GateInput *input, Consent *consent, int line, const char *why)
{
    gate_cite(input, line);
    for_each(reason, consent->reasons)
        if (reason->line == line && equal(reason->text, why))
            return;
    list_add(input->arena, &consent->reasons, (Text){why, line});
}

bool gate_consent(const GateInput *input, const Tool *tool, const char *environment,
                  const json_t *arguments, Allowances allowances, Consent *consent)
{
    int line = tool->gates.require_approval.line ?: tool->side_effect.line ?: tool->level.line;
    if (tool->level.value == LEVEL_ADMIN)
        consent_require(input, consent, tool->level.line, "it is an admin tool");
    else if (tool->gates.require_approval.value)
        consent_require(input, consent, line ?: tool->line,
                        tool->side_effect.value ? "it has a side effect"
                                                : "the manifest asks for that");
    for_each(allowance, allowances)
        if (allowance->rule->require_approval.value)
            consent_require(input, consent, allowance->rule->require_approval.line,
                            arena_format(input->arena, "a rule of the agent %s asks for that",
                                         allowance->agent->name.text));

    const RiskRules *risk = &input->manifest->risk;
    int64_t work = WORK_LIMIT;
    consent->risk = tool->gates.risk.value;
    for_each(rule, risk->rules)
        consent->risk += rule_matches(rule, environment, arguments, &work) ? rule->add.value : 0;
    if (risk->threshold.line && consent->risk >= risk->threshold.value)
        consent_require(input, consent, risk->threshold.line,
                        arena_format(input->arena,
                                     "its risk is %" PRIu64 ", and the threshold is %" PRIu64,
                                     consent->risk, risk->threshold.value));
    return true;
}
