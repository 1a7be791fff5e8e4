/* The monitor: the one process that holds privilege, and all that it can be asked. A host without
 * privilege has none, and there the launcher takes the same steps itself. */
#pragma once

#include "sandbox/monitor/settings.h"

/* The main function of reach-monitor, which has its socket as this descriptor. */
enum {
    MONITOR_FD = 3
};
int monitor_main(void);

/* Answers a request on the socket that came with it. For a sandbox it returns the process that it
 * has started, and else 0. */
pid_t monitor_answer(Monitor *monitor, Message *request);
