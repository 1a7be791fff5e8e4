/* The exit statuses that are Reach's own. */
#pragma once

enum {
    EXIT_PENDING = 122,
    EXIT_VIOLATION = 123,
    EXIT_TIMEOUT = 124,
    EXIT_REACH_FAILED = 125,
    EXIT_DENIED = 126,
    EXIT_NO_COMMAND = 127,
    EXIT_SIGNAL_BASE = 128,
};
