/* How a tool ended, and what it had used. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    int wait_status;
    Reason limit; /* that ended it, or REASON_OK */
    uint64_t cpu_us;
    uint64_t peak_memory_bytes;
    uint64_t peak_threads; /* 0 where nothing has counted them */
    bool has_ended_others; /* that had outlived the first process */
} Ending;

/* The processes that had outlived the tool's first, and whose end may have lost something. */
typedef struct {
    unsigned count;
    bool was_at_work;
    char name[16]; /* of one */
} LeftBehind;
