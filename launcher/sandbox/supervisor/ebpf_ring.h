/* Reads the reports of the LSM programs from the call's rings. */
#pragma once

#include "sandbox/supervisor/handlers.h"

typedef struct {
    Supervisor *supervisor;
    struct ring_buffer *buffer; /* NULL where the call is not on ebpf */
    unsigned budget;
    int spare; /* the ring that the call has borrowed, or -1 */
} Ring;

/* Throws away what a killed call has left unread. */
bool ring_open(Ring *ring, Supervisor *supervisor, Error *error);
/* For poll; -1 where there is none. */
int ring_fd(const Ring *ring);
/* Takes some of them, so that a flood holds nothing else up. */
void ring_read(Ring *ring);
/* Whether the LSM programs may have sent that signal, to hold a process until its report is read.
 */
bool ring_holds_by(const Ring *ring, int signal);
/* Takes the rest, and counts repeats and losses. */
void ring_report_all(Ring *ring);
/* The same, for when the tool has gone. */
void ring_close(Ring *ring);
