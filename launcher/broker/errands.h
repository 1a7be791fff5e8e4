/* Work for the tool that may block, such as a connect or the open of a FIFO. Each errand has a
 * thread, so that it stalls nothing else. */
#pragma once

#include <signal.h>

#include "broker/notice.h"

#define ERRAND_SIGNAL SIGRTMAX /* interrupts an errand, and so is not passed on to the tool */

/* The kernel's own answer for an interrupted syscall: it restarts it or gives EINTR, as the
 * signal's handler asks. Were no signal pending for the thread, the program would see this number.
 */
#define ERESTARTSYS 512

enum {
    MAX_ERRANDS = 512
};

typedef struct {
    long (*work)(const Notice *notice, void *data); /* returns the answer */
    void (*release)(void *data);
    void *data;
    bool answers_with_fd; /* `work` returns a descriptor for the tool */
    bool close_on_exec;
} Task;

typedef struct {
    struct Errand *newest;
    size_t count;
} Errands;

/* Owns the task's data from here on. Returns the answer that is left to give. */
long errand_start(Errands *errands, const Notice *notice, Task task);
/* Collects those that are done, and interrupts those whose caller has gone or has a signal to
 * handle, of which it tells `note`. Call it every few milliseconds while there are any. */
void errands_tend(Errands *errands, void (*note)(void *context, pid_t thread), void *context);
void errands_end(Errands *errands);
