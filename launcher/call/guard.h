/* The launcher's side of the guard: it hands over the sources' secrets, and puts on record what the
 * guard lets through and refuses. */
#pragma once

#include "call/attempts.h"
#include "call/context.h"

/* `guards_end` stays -1 for a plan that needs no guard. */
bool open_guard_link(Call *call, int *guards_end, Error *error);
/* Returns once the guard is confined. */
bool await_guard(Call *call, Error *error);

typedef struct {
    Call *call;
    AttemptLog *log;
} GuardListener;

/* Takes one message. Returns whether the call goes on. */
bool hear_guard(void *listener);
/* Takes those that are left once the guard has ended. */
void hear_guard_out(GuardListener *listener);
