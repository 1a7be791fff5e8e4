/* What a session has read decides what it may do next: harmless reads add up, and untrusted text
 * may have told the agent what to do. It refuses nothing. */
#include <inttypes.h>

#include "gate/gate.h"
#include "state/readings.h"

bool can_read_source(const Admission *admission, const Source *source)
{
    const char *name = source->name.text;
    return (texts_contain(admission->tool->shown_sources, name) &&
            !withholding_of(admission->withheld, name)) ||
           (admission->plan && plan_reaches(admission->plan, source));
}

static void find_readings(Admission *admission)
{
    admission->untrusted_sources = (Texts){0};
    for_each(source, admission->manifest->sources) {
        bool counts = source->sensitive.value && admission->manifest->sequence_rules.count;
        if ((!counts && !source->untrusted.value) || !can_read_source(admission, source))
            continue;
        admission->is_sensitive = admission->is_sensitive || counts;
        if (source->untrusted.value)
            list_add(admission->arena, &admission->untrusted_sources, source->name);
    }
}

static void weigh_sequence(Admission *admission, const char *session, const SequenceRule *rule)
{
    const Tool *tool = admission->tool;
    bool masks = rule->then.value == THEN_MASK;
    if ((masks ? !tool->view.masks.count : !admission->is_sensitive && tool_is_harmless(tool)) ||
        readings_of(admission->store, session, READING_SENSITIVE_TOOL, rule->within.value).count <
            rule->tools.value)
        return;
    if (masks)
        admission->masks_fully = rule->line;
    else
        admission_require(admission, rule->line,
                          arena_format(admission->arena,
                                       "the session has used %" PRIu64 " or more sensitive tools",
                                       rule->tools.value));
}

static void weigh_untrusted(Admission *admission, const char *session)
{
    for_each(source, admission->manifest->sources)
        if (source->untrusted.value &&
            strings_contain(readings_of(admission->store, session, READING_UNTRUSTED_SOURCE, 0),
                            source->name.text))
            admission_require(admission, source->untrusted.line,
                              arena_format(admission->arena,
                                           "the session has read the untrusted source %s",
                                           source->name.text));
}

bool gate_history(Admission *admission, Error *error)
{
    (void)error;
    const char *session = admission->request->identity.session;
    if (!session)
        return true;
    find_readings(admission);
    for_each(rule, admission->manifest->sequence_rules)
        weigh_sequence(admission, session, rule);
    if (admission->tool->side_effect.value)
        weigh_untrusted(admission, session);
    return true;
}
