/* An identical call gets the stored result, while nothing that it could depend on has changed in
 * its session. It refuses nothing. */
#include "policy/gates/binding.h"
#include "policy/gates/gate.h"

bool gate_cache(Admission *admission, Error *error)
{
    (void)error;
    const Session *session = &admission->session;
    const Tool *tool = admission->tool;
    if (!tool->repeats.cache.value || !session->id || admission->repeat.key)
        return true;
    admission_cite(admission, tool->repeats.cache.line);
    SCOPED_JSON json_t *terms = json_pack(
        "[s s I I I b]", binding_of_call(admission).binding, admission->manifest->digest.hex,
        (json_int_t)session->began_ms, (json_int_t)session->resets, (json_int_t)session->effects,
        admission->masks_fully);
    admission->repeat = (Repeat){binding_digest(admission->arena, terms),
                                 "",
                                 admission->reach_id,
                                 tool->name.text,
                                 session->id,
                                 tool->repeats.cache.value,
                                 .project = admission->store->project};
    if (!is_breaker_trial(admission))
        admission->earlier = repeat_by_key(admission->store, admission->repeat.key, 0);
    admission->answered = admission->earlier.key ? CACHED : NULL;
    return true;
}
