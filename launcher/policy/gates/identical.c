/* A session that makes the same call over and over is stuck in a loop. */
#include <inttypes.h>

#include "base/value.h"
#include "policy/gates/gate.h"
#include "policy/gates/window.h"

bool gate_identical(Admission *admission, Error *error)
{
    Arena *arena = admission->arena;
    const Session *session = &admission->session;
    const Rates *rates = &admission->manifest->session.identical_calls;
    if (!session->id || !rates->count)
        return true;
    SCOPED_JSON json_t *call = json_pack(
        "[s I I s O o]", session->id, (json_int_t)session->began_ms, (json_int_t)session->resets,
        admission->tool->name.text, admission->arguments, json_names(admission->request->command));
    const char *meter = value_key(arena, call);
    Windows windows = {0};
    for_each(rate, *rates)
        list_add(arena, &windows,
                 (Window){meter, 1, rate->count, rate->window_ms, REASON_RATE_LIMITED, rate->line,
                          arena_format(arena, "the session may make this identical call %s",
                                       rate->text)});
    return windows_have_room(admission, windows, error);
}
