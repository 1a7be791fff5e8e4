#include "base/pause.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"

enum {
    FIRST_US = 500,
    LONGEST_US = 100000,
};

sigset_t pause_ending_signals(void)
{
    static const int ENDING[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT(ENDING); i++) {
        struct sigaction action;
        if (sigaction(ENDING[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, ENDING[i]);
    }
    return set;
}

Pause pause_for(uint64_t patience_ms)
{
    return (Pause){monotonic_us() + patience_ms * 1000};
}

bool pause_take(Pause *pause)
{
    uint64_t now = monotonic_us();
    if (now >= pause->deadline_us || pause->is_interrupted)
        return false;
    pause->length_us = MIN(2 * pause->length_us ?: FIRST_US, LONGEST_US);
    struct timespec length = {0, (long)MIN(pause->length_us, pause->deadline_us - now) * 1000};
    sigset_t ending = pause_ending_signals();
    pause->is_interrupted =
        sigtimedwait(&ending, NULL, &length) > 0 || link_ends_waiting(pause->link);
    return !pause->is_interrupted;
}
