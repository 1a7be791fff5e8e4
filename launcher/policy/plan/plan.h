/* The plan: everything that one call may do, as plain data. It is made without privileged calls,
 * and nothing changes it afterwards. Each field has a row in encoding.c. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "policy/manifest/sandbox_types.h"
#include "policy/plan/pattern.h"
#include "policy/plan/rights.h"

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

/* A host folder in whose place the tool finds a private one. */
typedef struct {
    const char *from;
    const char *to;
} Redirect;

/* How a file takes the guard's certificate, once there is one. */
typedef enum {
    AUTHORITY_NONE,
    AUTHORITY_IN_FRONT, /* of its content */
    AUTHORITY_FOR_JAVA, /* the file becomes a key store, with all that the guard trusts */
} AuthorityUse;

/* A file whose content is fixed for the call. */
typedef struct {
    const char *path;
    Bytes content;
    bool is_needed; /* else the host's own file would do */
    bool is_link;   /* to the path in `content` */
    AuthorityUse authority;
} PinnedFile;

/* No change to a file leaves its ctime alone. */
typedef struct {
    ino_t inode;
    off_t size;
    struct timespec changed_at;
} FileVersion;

typedef struct {
    const char *path;    /* as JSON spells it */
    const char *version; /* its SHA-256, or else its size and ctime */
} NamedFile;

/* An endpoint that the tool reaches only through the guard. Where it has no scheme, the guard looks
 * at nothing but the server name in TLS. */
typedef struct {
    Endpoint endpoint;  /* as in `connects` */
    const char *source; /* NULL for one under `sandbox.network` */
    RequestRules rules;
    const char *secret; /* the name of the one with which the guard logs in; or NULL */
    Variables headers;
    const char *ca_file; /* resolved; or NULL */
    Bytes trusted;       /* its certificates, in PEM */
    bool trusts_system;
} Route;
typedef LIST(Route) Routes;

/* The host's, for TLS. */
typedef struct {
    const char *host; /* NULL where there is none */
    unsigned port;
    const char *exceptions; /* as in $NO_PROXY */
} Proxy;

typedef enum {
    LAYOUT_NAMESPACES, /* PID, mount, IPC and UTS namespaces of its own */
    LAYOUT_SHARED,
} Layout;

typedef enum {
    ENFORCER_AUTO,
    ENFORCER_EBPF,
    ENFORCER_LANDLOCK,
} Enforcer;

/* The user that a tool runs as. */
typedef struct {
    const char *name; /* NULL where the tool runs as the launcher */
    uid_t uid;
    gid_t gid;
    LIST(gid_t) groups;
    const char *home; /* NULL where `name` is */
} Account;

/* What the sandbox and its messages have to know of the tool's declaration. */
typedef struct {
    const char *name;
    Level level;
    OnViolation on_violation;
    bool has_side_effect;
    bool has_private_tmp;
    bool has_system_programs;
    bool has_view;
    Choices syscalls;
    Choices capabilities;
    const char *manifest; /* the name of the file that has these lines */
    int line;
    int cwd_line;
    int sha256_line;
    int user_line;
} PlannedTool;

typedef struct Plan {
    const char *id;
    PlannedTool declared;
    Layout layout;
    unsigned waived;  /* a bit for each Promise */
    bool is_observed; /* `reach learn` gets each access */

    /* The program. */
    const char *program; /* as found, before symlinks are resolved; NULL for a plan only shown */
    const char *program_file;  /* resolved */
    const char *executable;    /* what execve gets: the program, or a pinned script's interpreter */
    int pinned_fd;             /* the checked program, where that is what runs; else -1 */
    struct timespec pinned_at; /* its ctime when it was checked */
    bool pin_is_leased;        /* so that the kernel holds off every writer */
    Strings code_paths; /* unresolved: wherever its code is looked for, and its command's files */
    Strings argv;
    Strings shown_argv;    /* as it may be recorded and shown, with arguments redacted */
    Strings callers_words; /* those of `argv` that the caller has chosen, wholly or in part */
    Strings environment;
    Strings secret_names; /* of more variables, whose values are no part of a plan */
    const char *cwd;      /* NULL where the caller's folder has been removed */
    bool enters_cwd;      /* by name, and not by inheriting it */
    StdinMode stdin_mode;
    Bytes input;

    /* Files. */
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

    /* The network. */
    Endpoints connects; /* each with an address, or a resolved path or @name */
    Endpoints listens;
    Endpoints watched_peers;
    Strings unresolved_names;
    const char *own_name; /* the host's, where the supervisor answers look-ups; else NULL */
    const char *withheld_endpoints; /* why a source's are not among `connects`; or NULL */
    bool opens_network;             /* to every endpoint */

    /* What is said on a connection. */
    Routes routes;
    Bytes system_authorities; /* in PEM, where a route trusts them */
    Proxy proxy;
    Level request_level;
    Amount max_rows_changed;

    /* Limits and privileges. */
    Limits limits;
    Account account;
    uint64_t capabilities;

    /* For the gates, whose process may be unable to see the tool's files. */
    Strings readable_sources;           /* of those that a gate or a stored result asks about */
    LIST(FileVersion) command_versions; /* of the program, and of each file that its command gets */
    LIST(NamedFile) named_files;        /* by the caller's words */
    bool has_named_files;               /* else they have not been looked for */
} Plan;

/* Closes `pinned_fd`. A plan that is all zero has none. */
void plan_free(Plan *plan);
/* Whether the pinned program, if there is one, still has the bytes that were checked. */
bool plan_pin_holds(const Plan *plan);
/* Whether `sandbox.syscalls` names it. */
bool plan_names_syscall(const Plan *plan, int number);
/* A variable of the tool's environment, or NULL. */
const char *plan_variable(const Plan *plan, const char *name);
