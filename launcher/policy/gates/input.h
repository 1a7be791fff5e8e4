/* What every gate is given. None of it changes while a call passes the gates. */
#pragma once

#include "policy/gates/request.h"
#include "policy/gates/sql_reader.h"
#include "policy/manifest/manifest.h"
#include "state/store.h"

/* What a sidecar was started with. Zero in any other process. */
typedef struct {
    const char *socket;
    const char *environment;     /* or NULL */
    const Account *tool_account; /* for a tool that names no user, and is not admin */
    uid_t uid;                   /* of the user who started it */
} SidecarSettings;

/* A line of the manifest that a gate has held the call to. */
typedef struct {
    const char *gate;
    int line;
} Citation;

/* The call's way through the gates, for the journal. */
typedef struct {
    const char *gate; /* the one at work */
    const char *refused_by;
    LIST(Citation) citations;
    Strings sql_tables; /* that the SQL in the arguments names or leads to; * stands for more */
} GateLog;

typedef struct {
    Arena *arena;
    const Manifest *manifest; /* NULL where it could not be loaded */
    Store *store;
    const Request *request;
    Caller caller;
    SidecarSettings sidecar;
    const char *reach_id;
    GateLog *log; /* or NULL */
    SqlReader sql_reader;
} GateInput;

/* Line 0, of a rule that is left out, is ignored. */
void gate_cite(const GateInput *input, int line);
