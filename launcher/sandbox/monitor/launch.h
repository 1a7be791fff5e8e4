/* A sandbox's first process, which the monitor has just forked. It takes a plan, checks it, carries
 * it out, and becomes the supervisor. */
#pragma once

#include "sandbox/monitor/settings.h"

void launch_main(const Monitor *monitor, int launcher) __attribute__((noreturn));
