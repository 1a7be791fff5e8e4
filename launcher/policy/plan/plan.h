/* The plan: everything that one call may do, as plain data. It is made without privileged calls,
 * and nothing changes it afterwards. */
#pragma once

#include <sys/stat.h>

#include "base/text.h"
#include "policy/manifest/manifest.h"
#include "policy/plan/account.h"
#include "policy/plan/executable.h"
#include "policy/plan/pattern.h"
#include "policy/plan/rights.h"
#include "policy/plan/survey.h"

typedef enum {
    ORIGIN_SYSTEM,
    ORIGIN_COMMAND,
    ORIGIN_PRIVATE, /* made for this call, and gone after it */
    ORIGIN_MANIFEST,
} Origin;

typedef enum {
    EXTENT_FILE,
    EXTENT_TREE,
    EXTENT_NAMED, /* a file or tree that is known by name alone, and so is the broker's */
} Extent;

typedef struct {
    const char *path; /* resolved */
    unsigned rights;
    Origin origin;
    const char *why;
    int line;
    Extent extent;
    dev_t device; /* with `inode`: what stood at the path at launch */
    ino_t inode;
    unsigned kernel_rights; /* those that Landlock holds; the broker serves the rest */
    bool is_by_cwd;         /* so that the caller chooses the path, and not the manifest */
    bool is_part; /* of a tree that holds a denied program, so that those beside it can run */
} Grant;
typedef LIST(Grant) Grants;

/* An exception that beats every grant. */
typedef struct {
    Pattern pattern;
    unsigned rights; /* withheld */
    const char *why;
    int line;
    bool is_declared; /* by `deny` or `read_only`; the others are Reach's own */
    bool is_for_git;  /* it follows from one around git's hooks */
} DenyRule;

/* A data source that the call may not use. */
typedef struct {
    const Source *source;
    const char *by; /* "the stage collect" */
    int line;
} Withholding;
typedef LIST(Withholding) Withholdings;

/* NULL where the source is not among them. */
const Withholding *withholding_of(Withholdings withheld, const char *source);

/* A host folder in whose place the tool finds a private one. */
typedef struct {
    const char *from;
    const char *to;
} Redirect;

/* A file whose content is fixed for the call. */
typedef struct {
    const char *path;
    Bytes content;
    bool is_needed; /* else the host's own file would do */
    bool is_link;   /* to the path in `content` */
} PinnedFile;

/* An element of the command that holds a redacted argument. */
typedef struct {
    const char *element;
    const char *shown;
} Disguise;

typedef enum {
    LAYOUT_NAMESPACES, /* PID, mount, IPC and UTS namespaces of its own */
    LAYOUT_SHARED,
} Layout;

typedef enum {
    ENFORCER_AUTO,
    ENFORCER_EBPF,
    ENFORCER_LANDLOCK,
} Enforcer;

/* What the sandbox has to know of the tool's declaration. The lines are for errors. */
typedef struct {
    const char *name;
    Level level;
    OnViolation on_violation;
    bool has_private_tmp;
    bool has_view;
    Choices syscalls;
    Choices capabilities;
    int line;
    int cwd_line;
    int sha256_line;
    int user_line;
} PlannedTool;

/* What a sidecar adds to a plan. `socket` is NULL in a direct call. */
typedef struct {
    const char *socket;
    uid_t caller;
    const Account *tool_account; /* for a tool that names no user, and is not admin */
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

typedef struct Plan {
    PlannedTool declared;
    Arena *arena;
    const Manifest *manifest;
    const Tool *tool;
    Survey *survey;
    bool is_only_checked; /* for its faults and warnings, and so lacks Reach's own deny rules */
    const char *id;
    Layout layout;
    Withholdings withheld;

    const char *program; /* as found, before symlinks are resolved; NULL for a plan only shown */
    const char *program_file; /* resolved */
    Strings program_links;    /* on the way to it */
    Executable program_needs;
    const char *executable;    /* what execve gets: the program, or a pinned script's interpreter */
    int pinned_fd;             /* the checked program, where that is what runs; else -1 */
    struct timespec pinned_at; /* its ctime when it was checked */
    bool pin_is_leased;        /* so that the kernel holds off every writer */
    Strings argv;
    Strings callers_words; /* those of `argv` that the caller has chosen, wholly or in part */
    LIST(Disguise) disguises;
    Strings environment;
    Secrets secrets; /* with each file's full path; no value is part of a plan */
    const char *cwd; /* NULL where the caller's folder has been removed */
    bool enters_cwd; /* by name, and not by inheriting it */
    StdinMode stdin_mode;
    Bytes input;

    const char *private_root; /* holds every private folder */
    const char *scratch;
    Grants grants;
    LIST(DenyRule) deny_rules;
    LIST(Pattern) watches;
    LIST(Redirect) redirects;
    LIST(PinnedFile) pinned_files;
    LIST(PinnedFile) home_files; /* what scratch starts with */
    bool brokers_every_open;     /* Landlock has had to grant more than the plan does */
    bool vets_git_settings; /* the broker sees each rename, to let harmless changes to them by */
    bool reads_unseen;      /* Landlock alone judges an open that only reads */

    Endpoints connects; /* each with an address, or a resolved path or @name */
    Endpoints listens;
    Endpoints watched_peers;
    Strings unresolved_names;

    Limits limits;
    Account account;
    uint64_t capabilities;
    unsigned waived;    /* a bit for each Promise */
    const char **doubt; /* the first look-up that has failed for no reason of its path's */
    LIST(Problem) warnings;
    Problems *faults; /* these are from the input */
    bool is_observed;
    bool opens_network;
    SidecarTerms sidecar;
} Plan;

typedef struct {
    const Manifest *manifest;
    const Tool *tool;
    PlanRequest request;
    const json_t *arguments; /* NULL for a plan that is only shown: `{name}` places then stay */
    const char *id;
    const char *state_folder;
    Layout layout;
    Problems
        *faults; /* if not NULL, gathers what is wrong with the manifest, and planning goes on */
    Withholdings withheld;
    Bytes arguments_text;
    const json_t *shown_arguments; /* with some redacted; NULL where none is */
    bool stops_at_command;         /* for a caller that only asks whether the plan would deny it */
    Survey *survey;       /* shared by plans that are only asked, and never run; else NULL */
    bool is_only_checked; /* and not even asked */
} PlanInput;

/* The plan's memory is the arena's. Free it even after a failure. */
bool plan_make(Plan *plan, Arena *arena, const PlanInput *input, Error *error);
void plan_free(Plan *plan);
/* paths.c: false once there is a doubt, which a later question to the plan can raise too. */
bool plan_is_certain(const Plan *plan, Error *error);

/* The level's limits, less those that the tool declares. */
Limits tool_limits(const Tool *tool);
/* program.c: the file that the command starts, whether or not this host can run it; or NULL. */
const char *plan_find_program(const Plan *plan);
/* program.c: all that the loader would bring in with it, found by reading alone. */
Strings plan_libraries(const Plan *plan, const char *program, Strings *missing);
/* pin.c: whether the pinned program, if there is one, still has the bytes that were checked. */
bool plan_pin_holds(const Plan *plan);
/* The command as it may be recorded and shown. */
Strings plan_shown_argv(const Plan *plan);
/* sources.c: whether the call can read any part of it, under whatever grant. */
bool plan_reaches(const Plan *plan, const Source *source);
/* Whether `sandbox.syscalls` names it. */
bool plan_names_syscall(const Plan *plan, int number);
