/* Keeps a signal from failing a syscall that only waits for the supervisor. Until the supervisor
 * has received a syscall, the kernel lets a signal end it, and under a handler without SA_RESTART
 * even a mkdir then gives EINTR. So a process with such a handler is traced, and the syscall
 * restarted. */
#pragma once

#include "sandbox/broker/notification.h"
#include "sandbox/setup/sandbox.h"

typedef struct {
    const Sandbox *sandbox;
    int stops; /* a signalfd, from the first tracee on; else -1 */
    Arena arena;
    LIST(struct Tracee) tracees;
    uint64_t next_look_us; /* at those that may be blocked; 0 where there is none */
    uint64_t next_id;      /* of a notification */
    bool was_refused;      /* a process that needs tracing goes without */
    bool may_have_failed;  /* and since then, a signal has ended a syscall */
} Tracer;

/* Traces the caller of rt_sigaction, with its threads and later children, if its handler needs it.
 */
void tracer_see_handler(Tracer *tracer, const Notification *notification);
/* For each notification, with its answer. */
void tracer_see_answer(Tracer *tracer, const Notification *notification, long answer);
/* The thread's syscall does block, so that a signal rightly ends it. */
void tracer_see_blocked(void *tracer, pid_t thread);
/* For when `stops` can be read. */
void tracer_resume(Tracer *tracer);
/* Returns the milliseconds within which to call it again, or -1. */
int tracer_tend(Tracer *tracer);
/* Kills what it still traces, which nobody else could reap. */
void tracer_close(Tracer *tracer);
