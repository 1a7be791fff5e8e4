/* Why a request has no answer, in Reach's own words. The server's are output, and stay out. */
#pragma once

#include "base/strings.h"

typedef struct {
    long status;        /* 0 where no reply came */
    const char *broken; /* why the transfer has failed; or NULL */
    const char *guard;  /* the header of a reply that the guard has made itself; or NULL */
    const char *body;
    bool was_sent;
    bool has_session;
    bool is_too_large;
    bool wants_other_slash; /* by a redirect */
} HttpEnding;

typedef struct {
    const char *text; /* to follow "the server NAME" */
    bool may_have_run;
    bool ends_session;
} Failure;

Failure failure_of(Arena *arena, HttpEnding ending);
