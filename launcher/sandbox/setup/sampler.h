/* Holds the memory and process limits where no cgroup controller does, by looking often. */
#pragma once

#include "base/process.h"
#include "sandbox/setup/sandbox.h"

enum {
    SAMPLE_INTERVAL_MS = 25
};

typedef struct {
    const Sandbox *sandbox;
    Pids elders;
    uint64_t host_shared_bytes; /* at the start */
    uint64_t peak_bytes;
    uint64_t peak_threads;
} Sampler;

/* Both are for the keeper; the first before it has a child. */
Sampler sampler_start(const Sandbox *sandbox);
/* The limit that the tree has passed, or REASON_OK. */
Reason sampler_check(Sampler *sampler);
