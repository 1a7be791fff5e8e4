/* Work for the tool that may block, such as a connect or the open of a FIFO. Each job has a
 * thread, so that it stalls nothing else. */
#pragma once

#include <signal.h>

#include "sandbox/broker/notification.h"

#define JOB_SIGNAL SIGRTMAX /* interrupts a job, and so is not passed on to the tool */

/* The kernel's own answer for an interrupted syscall: it restarts it or gives EINTR, as the
 * signal's handler asks. Were no signal pending for the thread, the program would see this number.
 */
#define ERESTARTSYS 512

enum {
    MAX_JOBS = 512
};

typedef struct {
    long (*work)(const Notification *notification, void *data); /* returns the answer */
    void (*release)(void *data);
    void *data;
    bool answers_with_fd; /* `work` returns a descriptor for the tool */
    bool close_on_exec;
} Task;

typedef struct {
    struct Job *newest;
    size_t count;
} Jobs;

/* Owns the task's data from here on. Returns the answer that is left to give. */
long job_start(Jobs *jobs, const Notification *notification, Task task);
/* Collects those that are done, and interrupts those whose caller has gone or has a signal to
 * handle, of which it tells `note`. Call it every few milliseconds while there are any. */
void jobs_tend(Jobs *jobs, void (*note)(void *context, pid_t thread), void *context);
void jobs_end(Jobs *jobs);
