/* All that the steps of one call share. For call/ alone. */
#pragma once

#include "audit/journal/running.h"
#include "base/capture.h"
#include "call/host.h"
#include "call/observer.h"
#include "call/route.h"
#include "policy/gates/accounting.h"
#include "sandbox/client/follow.h"

/* The launcher's end of the guard. */
typedef struct {
    int socket; /* -1 where there is none, or it has ended */
    bool owes_turn;
    bool has_finished;    /* it has sent its counts */
    size_t first_request; /* among the result's, which an earlier attempt may have begun */
    json_t *values;       /* the requests as they were sent, for a trigger; or NULL */
    bool lacks_values;    /* there were more than that has room for */
} GuardLink;

typedef struct {
    const Request *request;
    Caller caller;
    const Host *host;
    const ReplyRoute *route;
    const Observer *observer;
    Result *result;
    const char *state_folder;
    Journal journal;
    Error journal_failure; /* the first */
    Manifest manifest;
    Store store;
    Admission admission;
    Plan plan;
    CallerSignals signals;
    Marker marker;
    Enforcer enforcer; /* the host's, until an attempt has chosen one */
    SandboxLink sandbox;
    int streams[3]; /* the tool's; -1 for the launcher's own */
    Follower follower;
    GuardLink guard;
    LIST(pid_t) residents; /* that are this process's own children */
    Capture captures[2];
    struct Streaming *streaming; /* NULL where no gathered output goes on before the tool ends */
    Scrubber secrets;            /* alone; the admission's finds the redacted arguments too */
    Strings variables;           /* NAME=VALUE, for each of its tool's secrets */
    Strings logins;         /* for the guard: a source, a secret's name and its value, in turn */
    json_t *builtin_answer; /* or NULL */
    bool has_secrets;       /* all of its tool's */
    bool was_asked_to_end;
    bool has_acted; /* as the supervisor has it, of any attempt */
    bool has_start_record;
} Call;
