/* All that a plan is made from. */
#pragma once

#include "base/path.h"
#include "base/text.h"
#include "policy/manifest/model.h"
#include "policy/plan/plan.h"

/* A data source that the call may not use. */
typedef struct {
    const Source *source;
    const char *by; /* "the stage collect" */
    int line;
} WithheldSource;
typedef LIST(WithheldSource) WithheldSources;

/* NULL where the source is not among them. */
static inline const WithheldSource *withheld_source(WithheldSources withheld, const char *name)
{
    for_each(entry, withheld)
        if (equal(entry->source->name.text, name))
            return entry;
    return NULL;
}

/* What a sidecar adds to a plan. `socket` is NULL in a direct call. */
typedef struct {
    const char *socket;
    uid_t caller;
    const Account *tool_account; /* for a tool that names no user, and is not admin */
    uid_t server;                /* the sidecar's own user, where it has one apart; else 0 */
} SidecarTerms;

/* All of a request that bears on its plan. */
typedef struct {
    Strings command; /* empty: the manifest's */
    bool has_arguments;
    const char *agent;
    unsigned allow_missing; /* a bit for each Promise */
    bool is_trial;
    bool is_observed;   /* `reach learn` gets each access */
    bool opens_network; /* to every endpoint, which no manifest can declare */
    SidecarTerms sidecar;
} PlanRequest;

/* Root's view of the files, for a process that plans in root's place. Else all is NULL. */
typedef struct {
    void *link;
    bool (*resolve)(void *link, Arena *arena, const char *path, Resolved *found);
    int (*open)(const char *path); /* needed only for a tool that writes */
} ClosedPaths;

typedef LIST(Problem) Warnings;

typedef struct {
    const Manifest *manifest;
    const Tool *tool;
    PlanRequest request;
    const json_t *arguments; /* NULL for a plan that is only shown: placeholders then stay */
    const char *id;
    const char *state_folder;
    Layout layout;
    Problems *faults; /* if not NULL, gathers the manifest's errors, and planning goes on */
    WithheldSources withheld;
    Bytes arguments_text;
    const json_t *shown_arguments; /* with some redacted; NULL where none is */
    bool stops_at_command;         /* for a caller that only asks whether the plan would deny it */
    Warnings *warnings;            /* if not NULL, gathers what this host lacks */
    struct ManifestPaths *shared;  /* by plans that are only asked, and never run; else NULL */
    bool is_only_checked;          /* not even asked, and so without Reach's own deny rules */
    bool finds_named_files;        /* for gates in another process; it hashes up to 64M */
    ClosedPaths closed;
} PlanInput;
