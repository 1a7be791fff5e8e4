/* A tool's rate limits, over all callers. */
#include "policy/gates/gate.h"
#include "policy/gates/window.h"

bool gate_rate(Admission *admission, Error *error)
{
    Arena *arena = admission->arena;
    const char *tool = admission->tool->name.text;
    Windows windows = {0};
    for_each(rate, admission->tool->gates.rates)
        list_add(arena, &windows,
                 (Window){tool, 1, rate->count, rate->window_ms, REASON_RATE_LIMITED, rate->line,
                          arena_format(arena, "%s has a rate limit of %s", tool, rate->text)});
    return windows_have_room(admission, windows, error);
}
