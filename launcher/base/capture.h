/* One output stream of another process: scrubbed, and then gathered or passed on. */
#pragma once

#include <poll.h>
#include <stdint.h>

#include "base/scrub.h"

typedef struct {
    int fd;       /* the pipe's reading end; -1 where nothing is captured, or no more can come */
    int onward;   /* where it is passed on to; -1 where it is gathered */
    size_t limit; /* on what is gathered; the rest is read too, so that the writer never blocks */
    Scrub scrub;
    Buffer kept;    /* what is gathered */
    uint64_t total; /* once scrubbed */
    uint64_t taken; /* of that, and so not held here */
    Buffer due;     /* what is on its way to `outlet` */
    size_t passed;  /* how much of that has gone */
    int outlet;
    int failure; /* errno of a write there, after which nothing more goes */
    size_t copy_limit;
    Buffer copy; /* its start, up to that limit, whatever becomes of the rest */
} Capture;

#define NO_CAPTURE ((Capture){.fd = -1, .onward = -1})

/* Returns the writing end, or -1. */
int capture_open(Capture *capture);
/* Takes what is there without waiting, and returns whether there was any. */
bool capture_read(Capture *capture);
bool capture_overflows(const Capture *capture);
/* Moves the first bytes that are gathered. */
void capture_take(Capture *capture, size_t size, Buffer *to);
/* Has the bytes written as soon as `fd` takes them. */
void capture_send(Capture *capture, int fd, const Buffer *bytes);
bool capture_has_backlog(const Capture *capture);

/* What to poll for, and what to do once that has come. Neither waits for a slow reader. */
struct pollfd capture_wish(const Capture *capture);
void capture_advance(Capture *capture);

/* Takes what is left once the writer has ended. `due` is then all that has yet to go on. */
void capture_finish(Capture *capture);
void capture_free(Capture *capture);
