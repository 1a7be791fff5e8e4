#include "sandbox/supervisor/leftovers.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/strings.h"
#include "sandbox/supervisor/activity.h"

enum {
    PATIENCE_US = 5000000,
    HURRIED_US = 1000000,
    SHORT_SLEEP_US = 4500000, /* a longer one is not waited for */
    QUIET_US = 1000000, /* after this long with nothing done, a wait of an unknown kind is idle */
    LONG_BUSY_US = 500000,
    SHORTEST_PAUSE_US = 3000,
    LONGEST_PAUSE_US = 100000,
};

void leftovers_watch(Leftovers *leftovers)
{
    uint64_t now = leftovers->began_us = monotonic_us();
    leftovers->deadline_us = now + PATIENCE_US;
    leftovers->next_look_us = now + SHORTEST_PAUSE_US;
    leftovers->left = (LeftBehind){1, true, "unknown"}; /* should the timeout come first */
}

void leftovers_hurry(Leftovers *leftovers)
{
    if (leftovers->next_look_us)
        leftovers->deadline_us = MIN(leftovers->deadline_us, monotonic_us() + HURRIED_US);
}

int leftovers_wish(const Leftovers *leftovers)
{
    if (!leftovers->next_look_us)
        return -1;
    uint64_t now = monotonic_us();
    return (int)((MAX(leftovers->next_look_us, now) - now + 999) / 1000);
}

/* Nothing is lost with a server that waits for clients, with a `sleep` that nothing follows, or
 * with processes that only wait for each other. */
static Activity look_at_all(Leftovers *leftovers)
{
    SCOPED(arena_free) Arena arena = {0};
    SocketTables tables = {&arena};
    Activity all = {.timer_us = NO_TIMER, .written = leftovers->changes};
    LeftBehind *left = &leftovers->left;
    *left = (LeftBehind){0};
    Pids pids = process_descendants(&arena, leftovers->keeper, NULL);
    for_each(pid, pids) {
        ProcessStatus status;
        if (!process_status(*pid, &status) || (status.state == 'Z' && status.threads == 1))
            continue;
        Activity one = activity_of(*pid, leftovers->input, &tables);
        if (one.is_server && !one.is_busy && !(one.writes_file && one.timer_us < QUIET_US))
            continue;
        all.timer_us = MIN(all.timer_us, one.timer_us);
        all.switches += one.switches;
        if (equal(status.name, "sleep") && status.parent == leftovers->keeper)
            continue;
        if (!left->count++ || (one.is_busy && !all.is_busy))
            snprintf(left->name, sizeof left->name, "%s", status.name);
        all.is_busy |= one.is_busy;
        all.waits_blindly |= one.waits_blindly;
        all.has_peer |= one.has_peer;
        all.writes_file |= one.writes_file && !one.is_server;
        all.written += one.written;
    }
    if (!all.is_busy && !all.waits_blindly && !all.has_peer && all.timer_us == NO_TIMER)
        left->count = 0;
    return all;
}

static void note_progress(Leftovers *leftovers, const Activity *all, uint64_t now)
{
    leftovers->busy_since_us = all->is_busy ? leftovers->busy_since_us ?: now : 0;
    if ((leftovers->switches && all->written != leftovers->written) ||
        (all->is_busy && now - leftovers->busy_since_us > LONG_BUSY_US))
        leftovers->progress_us = now;
    leftovers->written = all->written;
}

static bool will_go_on(Leftovers *leftovers, const Activity *all, uint64_t now)
{
    bool sleeps = all->timer_us <= SHORT_SLEEP_US;
    bool is_fresh = now < MAX(leftovers->progress_us, leftovers->began_us) + QUIET_US;
    leftovers->has_waited_for_timer |= sleeps;
    return sleeps || (all->waits_blindly && is_fresh);
}

/* One process can wake another during a look, so they rest only if two looks agree. */
bool leftovers_are_due(Leftovers *leftovers)
{
    if (leftovers_wish(leftovers))
        return false;
    Activity all = look_at_all(leftovers);
    uint64_t now = monotonic_us();
    note_progress(leftovers, &all, now);
    bool has_run = all.switches + 1 != leftovers->switches;
    leftovers->switches = all.switches + 1;
    bool goes_on = leftovers->left.count && (will_go_on(leftovers, &all, now) || all.is_busy);
    bool is_awake = has_run && (all.timer_us > SHORT_SLEEP_US || !leftovers->has_waited_for_timer);
    /* A loop that polls is busy for a moment each time. */
    bool stays_busy =
        all.is_busy && (!leftovers->has_waited_for_timer || leftovers->busy_since_us < now);
    leftovers->left.was_at_work =
        goes_on && (stays_busy || all.writes_file ||
                    (leftovers->progress_us && now < leftovers->progress_us + SHORT_SLEEP_US));
    bool is_due = !(goes_on || is_awake) || now >= leftovers->deadline_us;
    uint64_t pause_us = MIN((now - leftovers->began_us) / 4, LONGEST_PAUSE_US);
    leftovers->next_look_us = is_due ? 0 : now + MAX(pause_us, SHORTEST_PAUSE_US);
    return is_due;
}
