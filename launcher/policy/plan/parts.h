/* The steps that make a plan, one file each, and what they share. For plan/ alone. */
#pragma once

#include "base/path.h"
#include "policy/plan/plan.h"

/* paths.c: path_resolve(), which notes a look-up that has given no answer as the plan's doubt. */
Resolved plan_resolve(const Plan *plan, const char *path);
/* paths.c: the absolute path that a manifest's text stands for, not yet resolved. */
bool expand_path(const Plan *plan, Text text, const char **path, Error *error);
/* paths.c: the same, resolved; or NULL. */
const char *resolve_text(const Plan *plan, Text text);
/* paths.c: refuses a grant by `$CWD` that comes to / or a home folder. */
bool check_cwd_grant(const Plan *plan, Text text, const char *resolved, Error *error);
/* paths.c: fills in the grant's path and extent from `target`. */
void add_grant(Plan *plan, const Resolved *target, Grant grant);
/* paths.c: whether planning may go on after this error, which is then noted. */
bool note_and_go_on(const Plan *plan, const Error *error);
void add_warning(Plan *plan, int line, const char *format, ...) PRINTF(3);

/* survey.c: the write grant, of any tool, that holds `path` and not `outside`, which may be NULL;
 * or NULL. */
const Text *write_grant_over(const Plan *plan, const char *path, const char *outside);
/* survey.c: each path of the sources that have a view. */
SourcePaths viewed_paths(const Plan *plan);
/* survey.c: those of every tool, of its secrets, and of `approvals.notify`. */
CommandPaths command_paths(const Plan *plan);

/* dependencies.c: whether a program's own bytes may get it this file, which is resolved. */
bool is_own_library(const Plan *plan, const char *program, const char *library);
bool is_known_interpreter(const char *path, Format format);

/* grants.c: refuses a path that goes through a symlink which some tool could have planted. */
bool check_links(const Plan *plan, Text text, const Resolved *target, Error *error);

/* deny rules.c: adds the deny rule at that path, which need not be resolved. */
void deny_path(Plan *plan, const char *path, DenyRule deny_rule);
/* deny rules.c: the same, less the parts on which no grant gives a right that it withholds. */
void deny_under_grants(Plan *plan, const char *path, DenyRule deny_rule);
/* deny rules.c: the same for the data at a resolved path, with a database's side files. */
void deny_data(Plan *plan, const char *path, DenyRule deny_rule);
/* protected.c: Reach's state, and what else no tool may read; then what none may change. */
void deny_state(Plan *plan, const char *state_folder);
void deny_reach(Plan *plan);
/* git.c: once the declared deny rules are there. */
void deny_repositories(Plan *plan);
/* sources.c: the sources whose view the tool is not held to. */
void deny_viewed(Plan *plan);
/* withheld.c: whether a resolved path lies in a source that the call may not use. */
bool is_withheld(const Plan *plan, const char *path);
/* withheld.c: once every grant is there. */
void deny_withheld(Plan *plan);

typedef bool PlanStep(Plan *plan, const PlanInput *input, Error *error);

PlanStep plan_private_folders, /* private.c */
    plan_cwd,                  /* paths.c */
    plan_environment,          /* environment.c */
    plan_account,              /* account.c */
    plan_baseline,             /* baseline.c */
    plan_command,              /* command.c */
    plan_program,              /* program.c */
    plan_pin,                  /* pin.c */
    plan_grants,               /* grants.c */
    plan_dependencies,         /* program.c */
    plan_network,              /* network.c */
    plan_secrets,              /* secrets.c */
    plan_deny_rules,           /* deny rules.c */
    plan_side_files,           /* databases.c */
    plan_git_settings,         /* git_settings.c */
    plan_listings,             /* listings.c */
    plan_kernel_rights;        /* kernel_rights.c */

/* environment.c: a variable of the tool's, or NULL. */
const char *plan_variable(const Plan *plan, const char *name);
/* environment.c: `text` with a leading ~/, $CWD or $SCRATCH expanded. */
bool expand_prefix(const Plan *plan, Text text, const char **expanded, Error *error);

/* command.c: where the file that an element of a manifest's `command` names is looked for, in
 * order. Empty where it names none. */
Strings command_files(const Plan *plan, const Tool *tool, const Text *element);
/* command.c: where a program of that name would be found, or NULL. */
const char *find_program(const Plan *plan, const char *name);
