/* The manifest as a typed, checked model. A record starts with its line. */
#pragma once

#include <jansson.h>

#include "base/digest.h"
#include "base/error.h"
#include "base/file.h"
#include "base/units.h"
#include "policy/manifest/conditions.h"
#include "policy/manifest/data_rules.h"
#include "policy/manifest/rules.h"
#include "policy/manifest/sandbox_types.h"
#include "policy/schema/schema.h"
#include "policy/yaml/problems.h"

enum {
    SIDE_EFFECT_WRITE = 2 /* until the checks have made it true, and raised the level */
};

typedef enum {
    SYNC_SIDE_EFFECTS,
    SYNC_ALWAYS,
    SYNC_NEVER
} SyncMode;

typedef struct {
    Texts read;
    Texts write;
    Texts exec;
    Texts deny;
    Texts read_only;
    Choice system_programs;
    Choice private_tmp;
    Endpoints network;
    Endpoints listen;
    Variables env;
    Texts pass_env;
    Text user;
    Limits limits;
    Choices allow_missing; /* of Promise */
    Choices capabilities;  /* of CAP_ numbers */
    Choices syscalls;      /* of native syscall numbers */
} SandboxSettings;

typedef struct {
    int line;
    Text name;
    Texts paths;
    Endpoints endpoints;
    RequestRules rules;
    Secrets secrets;
    Variables headers;
    Text ca;
    Choice sensitive;
    Choice untrusted;
    View view;
} Source;

/* What runs, and in what sandbox: the planner's part of a tool. */
typedef struct {
    Texts command;
    Text sha256;
    Text cwd;
    Choice stdin_mode;
    Choice on_violation;
    Secrets secrets; /* with those of its sources */
    Amount max_rows_changed;
} RunSettings;

/* When a call may run: the gates' part. */
typedef struct {
    Choice require_approval;
    Texts environments;
    ValueRules value_rules;
    Texts sql_arguments; /* with `sql`, where that is one by default */
    Amount cost;         /* in thousandths */
    Rates rates;
    BreakerRule breaker;
    Texts locks;
    Amount risk;
} GateRules;

/* What may go back to the agent. */
typedef struct {
    View view;           /* with those of its sources */
    Texts shown_sources; /* those, whether it names them or they apply to every read tool */
    Schema output_schema;
    Amount payload;
    Amount return_limit;
} OutputRules;

/* When a call is tried again, and when an earlier one answers for it. */
typedef struct {
    Amount cache;
    RetryRule retry;
    Texts idempotency_key;
    Amount idempotency_ttl;
    Choices no_effect_on_exit;
} RepeatRules;

/* For a tool of somebody's MCP server. Its `run` and its sandbox then hold the server's too. */
typedef struct {
    Text server;
    Text name;          /* there: of a tool, or of a method such as resources/read */
    const char *digest; /* of what the lock has of it; NULL for a method */
    const char *fault;  /* why the lock does not let it be called; or NULL */
    bool is_shared;
    bool is_remote; /* what runs here is only the bridge */
} Served;

/* What it is, and then a part for each step of a call. */
typedef struct {
    int line;
    Text name;
    Text description;
    Text owner;
    Texts groups;
    Choice level;
    Choice side_effect;
    Texts sources;
    Schema input_schema;
    Text fallback_action;
    bool is_action; /* declared under `system_actions` */

    GateRules gates;
    RepeatRules repeats;
    RunSettings run;
    Served served;
    SandboxSettings sandbox;
    OutputRules output;
    ScanRules scan;
} Tool;

typedef struct {
    int line;
    Text name;
    RunSettings run;
    Text url;
    Texts sources;
    SandboxSettings sandbox;
    Choice shared;
    Amount idle_timeout;
    Texts roots;
    Choice sampling;
    Choice elicitation;
    Tool lister; /* as which it is started only to list its tools, and may write nothing */
} McpServer;

typedef struct {
    Arena arena;
    const char *path;   /* as the user named it */
    const char *file;   /* absolute */
    const char *folder; /* resolved; what relative paths start from */
    const char *home;   /* its name in that folder, which is its project unless it names one */
    Bytes text;
    Digest digest;
    const struct Node *tree; /* NULL where it was restored */
    Problems problems;
    Problems warnings;     /* for `reach check` */
    const char *lock_path; /* NULL without servers */
    Bytes lock_text;       /* empty where there is no such file */
    json_t *schemas;       /* owns the root of each Schema */

    Text version;
    Text project;
    DECLARED(Source) sources;
    DECLARED(McpServer) servers;
    DECLARED(Tool) tools;
    SessionRules session;
    DECLARED(Agent) agents;
    DECLARED(Stage) stages;
    Texts auto_approved;
    RiskRules risk;
    ApprovalRules approvals;
    SelectionRules selection;
    DECLARED(SequenceRule) sequence_rules;
    Texts watch;
    Texts redacted;
    Texts recorded; /* although their names are those of secrets */
    Choice refused_reads;
    Choice sync;
    CallRules triggers;
    CallRules alerts;
} Manifest;

const Tool *manifest_tool(const Manifest *manifest, const char *name);
const Source *manifest_source(const Manifest *manifest, const char *name);
const McpServer *manifest_server(const Manifest *manifest, const char *name);
const Agent *manifest_agent(const Manifest *manifest, const char *name);
const Stage *manifest_stage(const Manifest *manifest, const char *name);
static inline bool tool_is_served(const Tool *tool)
{
    return tool->served.server.text;
}
/* By its name, or one of its groups. */
bool rule_names_tool(const AgentRule *rule, const Tool *tool);
/* Whether it has neither a side effect nor privileges. */
bool tool_is_harmless(const Tool *tool);
/* What it may send to a guarded endpoint. Without a side effect that is what a read tool may. */
Level tool_request_level(const Tool *tool);
/* Whether the guard reads all that it can send. */
bool tool_is_guarded(const Manifest *manifest, const Tool *tool);
/* The secret with which the guard logs in to a server of that kind, or NULL. */
const Secret *source_password(const Source *source, Scheme scheme);
/* The limits that it declares, and its level's for the rest. */
Limits tool_limits(const Tool *tool);
/* "reach_manifest.yaml:14", or NULL for line 0. */
const char *manifest_rule(Arena *arena, const Manifest *manifest, int line);

/* Whether nothing may go back that these rules have not seen as JSON. */
static inline bool output_is_filtered(const OutputRules *rules)
{
    return view_line(&rules->view) || rules->output_schema.root;
}
