/* The steps that make a plan, one file each, and what they share. For plan/ alone. */
#pragma once

#include "base/path.h"
#include "policy/plan/executable.h"
#include "policy/plan/input.h"

/* An element of the command that holds a redacted argument. */
typedef struct {
    const char *element;
    const char *shown;
} Redacted;

typedef struct {
    ClosedPaths closed;
    Error failure;       /* of the first that failed for no fault of its path */
    bool is_led_by_tool; /* by a file that it could have written, so nothing closed is opened */
} Lookups;

/* To look up a path for a plan that is finished, the first three are enough. */
typedef struct {
    Plan *plan;
    Arena *arena;
    const Manifest *manifest;
    Lookups *lookups;
    const Tool *tool;
    const PlanInput *input;
    struct ManifestPaths *paths;
    Strings program_links; /* the symlinks on the way to it */
    Executable program_needs;
    LIST(Redacted) redacted;
} Planner;

/* lookups.c: path_resolve(), which notes a look-up that has given no answer. */
Resolved plan_resolve(const Planner *planner, const char *path);
/* lookups.c: the same for a path that a rule restricts. Behind a closed folder there may be a
 * symlink to a file that the tool can get to by another name. */
Resolved resolve_for_rule(const Planner *planner, const char *path);
/* lookups.c: opens a file or folder that says what a tool must not change; or returns -1. */
int open_for_rule(const Planner *planner, const char *path, mode_t type);

/* paths.c: the absolute path that a manifest's text stands for, not yet resolved. */
bool expand_path(const Planner *planner, Text text, const char **path, Error *error);
/* paths.c: `text` with a leading ~/, $CWD or $SCRATCH expanded. */
bool expand_prefix(const Planner *planner, Text text, const char **expanded, Error *error);
/* paths.c: the absolute path, resolved; or NULL. */
const char *resolve_text(const Planner *planner, Text text);
/* paths.c: fills in the grant's path and extent from `target`. */
void add_grant(Planner *planner, const Resolved *target, Grant grant);
/* paths.c: whether the manifest grants any of `rights` at `path`, or beneath it. */
bool declared_grant_meets(const Plan *plan, const char *path, unsigned rights);
/* paths.c: whether planning may go on after this error, which is then noted. */
bool note_and_go_on(const Planner *planner, const Error *error);
void add_warning(Planner *planner, int line, const char *format, ...) PRINTF(3);

/* dependencies.c: whether a program's own bytes may get it this file, which is resolved. */
bool is_own_library(const Planner *planner, const char *program, const char *library);
bool is_known_interpreter(const char *path, Format format);

/* grants.c: refuses a path that goes through a symlink which some tool could have planted. */
bool check_links(const Planner *planner, Text text, const Resolved *target, Error *error);

/* environment.c: in place of any earlier value. */
void set_variable(Planner *planner, const char *name, const char *value);
/* routes.c: for the endpoints of `connects` from `first` on. `source` may be NULL. */
bool add_routes(Planner *planner, const Source *source, size_t first, Error *error);
/* routes.c: for the bare names under `sandbox.network`, once all else is there. */
void add_name_routes(Planner *planner);
/* authority.c: what the guard verifies the route's server with. `source` may be NULL. */
bool add_trust(Planner *planner, const Source *source, Route *route, Error *error);
/* names.c: once the endpoints are there. */
void pin_names(Planner *planner);

/* deny.c: adds the deny rule at that path, which need not be resolved. */
void deny_path(Planner *planner, const char *path, DenyRule deny_rule);
/* deny.c: the same, less the parts on which no grant gives a right that it withholds. */
Resolved deny_under_grants(Planner *planner, const char *path, DenyRule deny_rule);
/* deny.c: the same for the data at a resolved path, with a database's side files. */
void deny_data(Planner *planner, const char *path, DenyRule deny_rule);
/* protected.c: Reach's state, and what else no tool may read; then what none may change. */
void deny_state(Planner *planner);
void deny_reach(Planner *planner);
/* git.c: once the declared deny rules are there. */
void deny_repositories(Planner *planner);
/* sources.c: the sources whose view the tool is not held to. */
void deny_viewed(Planner *planner);
/* sources.c: where `sandbox.network` leads to a source that has lists. */
void warn_of_skipped_lists(Planner *planner);
/* withheld.c: whether a resolved path lies in a source that the call may not use. */
bool is_withheld(const Planner *planner, const char *path);
/* withheld.c: once every grant is there. */
void deny_withheld(Planner *planner);

typedef bool PlanStep(Planner *planner, Error *error);

PlanStep plan_cwd,     /* paths.c */
    plan_environment,  /* environment.c */
    plan_account,      /* account.c */
    plan_command,      /* command.c */
    plan_program,      /* program.c */
    plan_pin,          /* pin.c */
    plan_grants,       /* grants.c */
    plan_dependencies, /* program.c */
    plan_network,      /* network.c */
    plan_requests,     /* routes.c */
    plan_secrets,      /* secrets.c */
    plan_deny_rules;   /* deny_rules.c */

void plan_private_folders(Planner *planner);  /* private.c */
void plan_baseline(Planner *planner);         /* baseline.c */
void plan_side_files(Planner *planner);       /* side_files.c */
void plan_git_settings(Planner *planner);     /* git_settings.c */
void plan_authority(Planner *planner);        /* authority.c */
void plan_kernel_rights(Planner *planner);    /* kernel_rights.c */
void plan_listings(Planner *planner);         /* listings.c */
void plan_readable_sources(Planner *planner); /* sources.c */
void plan_file_versions(Planner *planner);    /* named_files.c */

/* command_files.c: where the file that an element of a manifest's `command` names is looked for, in
 * order. Empty where it names none. */
Strings command_files(const Planner *planner, const Tool *tool, const Text *element);
/* command_files.c: whether a tool's user may be able to run it. */
bool may_be_run(const char *path, const struct stat *status);
/* command_files.c: where a program of that name would be found, or NULL. */
const char *find_program(const Planner *planner, const char *name);
/* command_files.c: the first of them that is a regular file, or NULL. */
const char *first_file(Strings paths);
