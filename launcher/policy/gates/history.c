/* What an agent has read decides what it may do next: harmless reads add up, and untrusted text
 * may have told the agent what to do. It refuses nothing. */
#include <inttypes.h>

#include "policy/gates/gate.h"

bool can_read_source(const Admission *admission, const Source *source)
{
    const char *name = source->name.text;
    return (texts_contain(admission->tool->output.shown_sources, name) &&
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

static void require_approval(Admission *admission, int line, const char *why)
{
    admission->has_history = true;
    admission_require(admission, line, why);
}

static void weigh_sequence(Admission *admission, const SequenceRule *rule)
{
    const Tool *tool = admission->tool;
    bool masks = rule->then.value == THEN_MASK;
    if ((masks ? !tool->output.view.masks.count
               : !admission->is_sensitive && tool_is_harmless(tool)) ||
        readings_of(admission->store, admission->reader, READING_SENSITIVE_TOOL, rule->within.value)
                .count < rule->tools.value)
        return;
    if (masks)
        admission->masks_fully = rule->line;
    else
        require_approval(admission, rule->line,
                         arena_format(admission->arena,
                                      "the agent has used %" PRIu64 " or more sensitive tools",
                                      rule->tools.value));
}

static void weigh_untrusted(Admission *admission)
{
    for_each(source, admission->manifest->sources)
        if (source->untrusted.value &&
            strings_contain(
                readings_of(admission->store, admission->reader, READING_UNTRUSTED_SOURCE, 0),
                source->name.text))
            require_approval(admission, source->untrusted.line,
                             arena_format(admission->arena,
                                          "the agent has read the untrusted source %s",
                                          source->name.text));
}

/* An agent remembers what it has read whatever session it names next, and when its MCP server
 * starts again. Only a direct caller or a token's issuer can say that a session is a fresh mind. */
static ReadingScope reader_of(const Admission *admission)
{
    const Request *request = admission->request;
    const Identity *who = &request->identity;
    const char *name = request->peer ? arena_format(admission->arena, "user %u", request->peer->uid)
                                     : arena_format(admission->arena, "agent %s", who->agent ?: "");
    int64_t number = digest_number(name) ^ admission->store->project;
    bool is_assigned =
        who->session && (caller_has_from_token(admission, "session", who->session) ||
                         (!request->peer && who->session != request->default_session));
    return (ReadingScope){
        who->session, arena_format(admission->arena, "reader_%015" PRIx64, number), is_assigned};
}

bool gate_history(Admission *admission, Error *error)
{
    (void)error;
    if (!admission->manifest->sources.count)
        return true;
    admission->reader = reader_of(admission);
    find_readings(admission);
    for_each(rule, admission->manifest->sequence_rules)
        weigh_sequence(admission, rule);
    if (admission->tool->side_effect.value)
        weigh_untrusted(admission);
    return true;
}
