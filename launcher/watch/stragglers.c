#include "watch/stragglers.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "watch/activity.h"

enum {
    PATIENCE_US = 5000000,
    HURRIED_US = 1000000,
    SHORT_SLEEP_US = 4500000, /* a longer one is not waited for */
    QUIET_US = 1000000, /* after this long with nothing done, a wait of an unknown kind is idle */
    LONG_BUSY_US = 500000,
    SHORTEST_PAUSE_US = 3000,
    LONGEST_PAUSE_US = 100000,
};

void stragglers_watch(Stragglers *stragglers)
{
    uint64_t now = stragglers->began_us = monotonic_us();
    stragglers->deadline_us = now + PATIENCE_US;
    stragglers->next_look_us = now + SHORTEST_PAUSE_US;
    stragglers->left = (LeftBehind){1, true, "unknown"}; /* should the timeout come first */
}

void stragglers_hurry(Stragglers *stragglers)
{
    if (stragglers->next_look_us)
        stragglers->deadline_us = MIN(stragglers->deadline_us, monotonic_us() + HURRIED_US);
}

int stragglers_wish(const Stragglers *stragglers)
{
    if (!stragglers->next_look_us)
        return -1;
    uint64_t now = monotonic_us();
    return (int)((MAX(stragglers->next_look_us, now) - now + 999) / 1000);
}

/* Nothing is lost with a server that waits for clients, with a `sleep` that nothing follows, or
 * with processes that only wait for each other. */
static Activity look_at_all(Stragglers *stragglers)
{
    SCOPED(arena_free) Arena arena = {0};
    SocketTables tables = {&arena};
    Activity all = {.timer_us = NO_TIMER, .written = stragglers->changes};
    LeftBehind *left = &stragglers->left;
    *left = (LeftBehind){0};
    Pids pids = process_descendants(&arena, stragglers->keeper, NULL);
    for_each(pid, pids) {
        ProcessStatus status;
        if (!process_status(*pid, &status) || (status.state == 'Z' && status.threads == 1))
            continue;
        Activity one = activity_of(*pid, stragglers->input, &tables);
        if (one.is_server && !one.is_busy && !(one.writes_file && one.timer_us < QUIET_US))
            continue;
        all.timer_us = MIN(all.timer_us, one.timer_us);
        all.switches += one.switches;
        if (equal(status.name, "sleep") && status.parent == stragglers->keeper)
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

static void note_progress(Stragglers *stragglers, const Activity *all, uint64_t now)
{
    stragglers->busy_since_us = all->is_busy ? stragglers->busy_since_us ?: now : 0;
    if ((stragglers->switches && all->written != stragglers->written) ||
        (all->is_busy && now - stragglers->busy_since_us > LONG_BUSY_US))
        stragglers->progress_us = now;
    stragglers->written = all->written;
}

static bool will_go_on(Stragglers *stragglers, const Activity *all, uint64_t now)
{
    bool sleeps = all->timer_us <= SHORT_SLEEP_US;
    bool is_fresh = now < MAX(stragglers->progress_us, stragglers->began_us) + QUIET_US;
    stragglers->has_waited_for_timer |= sleeps;
    return sleeps || (all->waits_blindly && is_fresh);
}

/* One process can wake another during a look, so they rest only if two looks agree. */
bool stragglers_are_due(Stragglers *stragglers)
{
    if (stragglers_wish(stragglers))
        return false;
    Activity all = look_at_all(stragglers);
    uint64_t now = monotonic_us();
    note_progress(stragglers, &all, now);
    bool has_run = all.switches + 1 != stragglers->switches;
    stragglers->switches = all.switches + 1;
    bool goes_on = stragglers->left.count && (will_go_on(stragglers, &all, now) || all.is_busy);
    bool is_awake = has_run && (all.timer_us > SHORT_SLEEP_US || !stragglers->has_waited_for_timer);
    /* A loop that polls is busy for a moment each time. */
    bool stays_busy =
        all.is_busy && (!stragglers->has_waited_for_timer || stragglers->busy_since_us < now);
    stragglers->left.was_at_work =
        goes_on && (stays_busy || all.writes_file ||
                    (stragglers->progress_us && now < stragglers->progress_us + SHORT_SLEEP_US));
    bool is_due = !(goes_on || is_awake) || now >= stragglers->deadline_us;
    uint64_t pause_us = MIN((now - stragglers->began_us) / 4, LONGEST_PAUSE_US);
    stragglers->next_look_us = is_due ? 0 : now + MAX(pause_us, SHORTEST_PAUSE_US);
    return is_due;
}
