#include "policy/gates/window.h"

#include <inttypes.h>

bool retry_after(Error *error, uint64_t wait_ms)
{
    error_add(error, "Try again in %" PRIu64 " s", (wait_ms + 999) / 1000);
    error->retry_after_ms = wait_ms;
    return false;
}

static void add_once(Admission *admission, Use use)
{
    for_each(earlier, admission->uses)
        if (earlier->meter == use.meter)
            return;
    list_add(admission->arena, &admission->uses, use);
}

bool windows_have_room(Admission *admission, Windows windows, Error *error)
{
    const Window *fullest = NULL;
    uint64_t longest_ms = 0;
    for_each(window, windows) {
        if (!window->limit || !window->amount)
            continue;
        admission_cite(admission, window->line);
        if (window->amount > window->limit)
            return fail_at(error, window->reason, window->line,
                           "%s, which this one call would pass; use a cheaper tool",
                           window->refusal);
        const char *meter =
            arena_format(admission->arena, "%" PRIu64 " %s", window->window_ms, window->meter);
        Use use = {digest_number(meter), digest_number(admission->reach_id), window->amount,
                   window->window_ms};
        uint64_t wait_ms = meter_wait_ms(admission->store, &use, window->limit);
        add_once(admission, use);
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
