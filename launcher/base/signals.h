/* The signals with which the kernel would end Reach's own processes. */
#pragma once

#include <stdbool.h>

/* A write past the limit on a file's size then fails with EFBIG, and the soft limit on CPU time
 * passes. A program that this process starts still gets the caller's dispositions. */
void signals_survive_limits(void);
/* The same, and a write to a closed pipe fails with EPIPE. */
void signals_survive_limits_and_pipes(void);

/* SIGTSTP, SIGTTIN or SIGTTOU. */
bool signal_is_job_control(int signal);
