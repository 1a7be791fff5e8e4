/* Waiting that grows longer each time, and that a request to end cuts short. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t deadline_us;
    uint64_t length_us;
    bool is_interrupted;
} Pause;

Pause pause_for(uint64_t patience_ms);
/* False once the deadline has passed, or SIGHUP, SIGINT, SIGQUIT or SIGTERM has come.
 * The caller has blocked those. */
bool pause_take(Pause *pause);
