/* One call's state, and the steps that call/call.c takes it through. For call/call.c and call/
 * alone. */
#pragma once

#include "audit/journal/running.h"
#include "base/capture.h"
#include "call/host.h"
#include "call/observer.h"
#include "call/route.h"
#include "policy/gates/accounting.h"
#include "sandbox/setup/sandbox.h"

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
    Cgroup cgroup;
    EbpfSlot ebpf;
    Sandbox sandbox;
    Capture captures[2];
    struct Flow *flow; /* NULL where no gathered output goes on before the tool ends */
    Scrubber secrets;  /* alone; the admission's finds the redacted arguments too */
    bool has_secrets;  /* all of its tool's */
    bool was_asked_to_end;
    bool has_acted; /* as the supervisor has it, of any attempt */
    bool has_start_record;
} Call;

/* recording.c */
void open_journal(Call *call);
bool journal_works(const Call *call, Error *error);
/* Takes the record. */
bool append(Call *call, json_t *record, bool may_sync);
bool append_event(void *call, EventKind kind, const Event *event);
bool record_the_start(Call *call, Error *error);
/* Returns whether the journal has all that it needs of the call. */
bool record_the_end(Call *call);

/* triggers.c */
#define MOST_KEPT_BYTES (16 * MIB) /* of each stream */
/* Whether what the tool prints has to be copied, in case a trigger matches. */
bool triggers_need_copy(const Call *call);
/* Keeps the whole of a call that a trigger matches, and says so in its last record. `arguments` is
 * what of them may be recorded, or NULL. */
void triggers_apply(Call *call, const json_t *arguments, Strings command, json_t *record);

/* launch.c */
void prepare_launch(Call *call);
/* Runs the tool, and again as often as `retry` says. */
bool launch(Call *call, Error *error);
/* Returns whether nothing of the call is left on the host. */
bool tear_down(Call *call);

/* reply.c */
bool gathers_output(const Call *call);
/* Takes the tool's output, or the earlier call's, through the rules that are the tool's own. */
void shape_reply(Call *call);
void apply_view(Call *call);

/* earlier.c */
Kept keep_reply(Call *call);
void take_earlier_reply(Call *call);

/* sizes.c */
void cut_for_tool(Call *call);
/* Cuts to what the session has room for, counts that, and says what has been cut. */
void cut_for_session(Call *call);
