/* What an agent has read decides what it may do next: harmless reads add up, and untrusted text
 * may have told the agent what to do. It refuses nothing. */
#include <inttypes.h>

#include "policy/gates/checks.h"

bool can_read_source(const Admission *admission, const Source *source)
{
    const char *name = source->name.text;
    return (texts_contain(admission->tool->output.shown_sources, name) &&
            !withheld_source(admission->scope.withheld, name)) ||
           (admission->plan && strings_contain(admission->plan->readable_sources, name));
}

static void find_readings(const Admission *admission, History *history)
{
    history->untrusted_sources = (Texts){0};
    for_each(source, admission->input.manifest->sources) {
        bool counts = source->sensitive.value && admission->input.manifest->sequence_rules.count;
        if ((!counts && !source->untrusted.value) || !can_read_source(admission, source))
            continue;
        history->is_sensitive = history->is_sensitive || counts;
        if (source->untrusted.value)
            list_add(admission->input.arena, &history->untrusted_sources, source->name);
    }
}

static void require_approval(const GateInput *input, History *history, Consent *consent, int line,
                             const char *why)
{
    history->needs_approval = true;
    consent_require(input, consent, line, why);
}

static void weigh_sequence(const GateInput *input, const Tool *tool, const SequenceRule *rule,
                           History *history, Consent *consent)
{
    bool masks = rule->then.value == THEN_MASK;
    if ((masks ? !tool->output.view.masks.count
               : !history->is_sensitive && tool_is_harmless(tool)) ||
        readings_of(input->store, history->reader, READING_SENSITIVE_TOOL, rule->within.value)
                .count < rule->tools.value)
        return;
    if (masks)
        history->masks_fully = rule->line;
    else
        require_approval(input, history, consent, rule->line,
                         arena_format(input->arena,
                                      "the agent has used %" PRIu64 " or more sensitive tools",
                                      rule->tools.value));
}

static void weigh_untrusted(const GateInput *input, History *history, Consent *consent)
{
    for_each(source, input->manifest->sources)
        if (source->untrusted.value &&
            strings_contain(readings_of(input->store, history->reader, READING_UNTRUSTED_SOURCE, 0),
                            source->name.text))
            require_approval(input, history, consent, source->untrusted.line,
                             arena_format(input->arena,
                                          "the agent has read the untrusted source %s",
                                          source->name.text));
}

bool gate_history(const Admission *admission, History *history, Consent *consent)
{
    if (!admission->input.manifest->sources.count)
        return true;
    history->reader = caller_as_reader(&admission->input, &admission->who);
    find_readings(admission, history);
    for_each(rule, admission->input.manifest->sequence_rules)
        weigh_sequence(&admission->input, admission->tool, rule, history, consent);
    if (admission->tool->side_effect.value)
        weigh_untrusted(&admission->input, history, consent);
    return true;
}
