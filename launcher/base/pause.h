/* Waiting that grows longer each time, and that a request to end cuts short. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/link.h"

typedef struct {
    uint64_t deadline_us;
    uint64_t length_us;
    bool is_interrupted;
    Link *link; /* over which such a request may come too; or NULL */
} Pause;

/* SIGHUP, SIGINT, SIGQUIT and SIGTERM, less those that are ignored, as under nohup. */
sigset_t pause_ending_signals(void);

Pause pause_for(uint64_t patience_ms);
/* False once the deadline has passed, or one of those has come. The caller has blocked them. */
bool pause_take(Pause *pause);
