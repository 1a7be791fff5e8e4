/* An identical call gets the stored result, while nothing that it could depend on has changed in
 * its session. It refuses nothing. */
#include "policy/gates/binding.h"
#include "policy/gates/checks.h"

bool gate_cache(const Admission *admission, Repeats *repeats)
{
    const Session *session = &admission->who.session;
    const Tool *tool = admission->tool;
    if (!tool->repeats.cache.value || !session->id || repeats->own.key)
        return true;
    gate_cite(&admission->input, tool->repeats.cache.line);
    SCOPED_JSON json_t *terms = json_pack(
        "[s s I I I b]", binding_of_call(admission).binding, admission->input.manifest->digest.hex,
        (json_int_t)session->began_ms, (json_int_t)session->resets, (json_int_t)session->effects,
        admission->history.masks_fully);
    repeats->own = (Repeat){binding_digest(admission->input.arena, terms),
                            "",
                            admission->input.reach_id,
                            tool->name.text,
                            session->id,
                            tool->repeats.cache.value,
                            .project = admission->input.store->project};
    if (!is_breaker_trial(&tool->gates.breaker, admission->charges.breaker))
        repeats->earlier = repeat_by_key(admission->input.store, repeats->own.key, 0);
    repeats->answered = repeats->earlier.key ? CACHED : NULL;
    return true;
}
