/* The subcommands of `reach`, and what they share. */
#pragma once

#include "cli/options.h"
#include "policy/manifest/manifest.h"
#include "policy/plan/make.h"

enum {
    STATUS_FINE,
    STATUS_FINDINGS,
    STATUS_TROUBLE,
};

#define ANY_OPERANDS (SIZE_MAX / 2)

typedef struct {
    const char *name; /* one word or two */
    Syntax syntax;
    size_t operand_count;
    int (*run)(Arena *arena, const Arguments *arguments);
    size_t optional_operands;
} Command;

extern const Command COMMAND_INIT, COMMAND_CHECK, COMMAND_EXPLAIN, COMMAND_WHY, COMMAND_DOCTOR,
    COMMAND_BPF_LOAD, COMMAND_BPF_STATUS, COMMAND_BPF_UNLOAD, COMMAND_AUDIT_LIST,
    COMMAND_AUDIT_SHOW, COMMAND_AUDIT_VERIFY, COMMAND_AUDIT_TAIL, COMMAND_AUDIT_STATS,
    COMMAND_AUDIT_REPORT, COMMAND_AUDIT_ALERTS, COMMAND_AUDIT_EXPORT, COMMAND_AUDIT_PRUNE,
    COMMAND_TEST, COMMAND_APPROVALS_LIST, COMMAND_APPROVALS_SHOW, COMMAND_APPROVALS_APPROVE,
    COMMAND_APPROVALS_DENY, COMMAND_SESSION_SHOW, COMMAND_SESSION_STAGE, COMMAND_SESSION_EXTEND,
    COMMAND_SESSION_RESET, COMMAND_SESSION_END, COMMAND_TOKEN_ISSUE, COMMAND_TOKEN_SHOW,
    COMMAND_TOKEN_REVOKE, COMMAND_SETTLE, COMMAND_SCAN, COMMAND_LEARN, COMMAND_DIFF, COMMAND_TOOLS,
    COMMAND_MCP, COMMAND_SERVE, COMMAND_SCHEMA, COMMAND_LOCK, COMMAND_DRIFT, COMMAND_IMPORT_MCP;

/* Prints the error, and returns STATUS_TROUBLE. */
int trouble(const Error *error);
/* Prints and frees it. */
void print_json(json_t *value);

/* Returns whether there were any. */
bool print_problems(Arena *arena, const Problems *problems, const char *path);
/* Loads the manifest that the options name, and prints all that is wrong with it. */
bool load_or_complain(const Arguments *arguments, Manifest *manifest);
bool load_path_or_complain(const char *given, Manifest *manifest);
/* The plan that a call from here would get, with `{name}` places left in its command. It completes
 * `input`, which needs only the manifest. */
bool preview_plan(Arena *arena, PlanInput *input, const char *tool, Plan *plan, Error *error);
/* `kind` is tool, source, server, stage or agent. */
bool check_declared(const Manifest *manifest, const char *kind, const char *name, Error *error);
