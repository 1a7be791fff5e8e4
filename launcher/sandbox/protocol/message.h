/* All that Reach's own processes say to each other: launcher, monitor, supervisor, keeper and
 * guard. A sender may have been taken over, so a message is checked as it is received. */
#pragma once

#include <signal.h>
#include <sys/stat.h>

#include "audit/journal/request_counts.h"
#include "base/address.h"
#include "base/clock.h"
#include "base/passing.h"
#include "base/path.h"
#include "base/units.h"
#include "policy/plan/attempt.h"
#include "policy/plan/ending.h"
#include "sandbox/host/cgroup.h"
#include "sandbox/host/pid_range.h"

/* Each names what it carries: a member of the union, `number`, {data}, [texts] and <descriptors>.
 */
typedef enum {
    /* To the monitor, each with <a socket for the reply>. */
    MESSAGE_CONFIGURE,         /* settings [SettingsText]; the first, and never again */
    MESSAGE_RELOAD,            /* number: whether a secret is in a file <the manifest's text> */
    MESSAGE_OPEN_SECRET,       /* [path]; the reply has <the file>, or number: errno */
    MESSAGE_OPEN_SANDBOX,      /* the socket goes on to be the sandbox's */
    MESSAGE_OPEN_GUARD,        /* the same, for SQL; number: whether settings.tools is its user */
    MESSAGE_CLEAR_AWAY,        /* number: whether it ran on ebpf [Reach ID] */
    MESSAGE_CLEAR_ABANDONED,   /* [Reach ID, cgroup] of a launcher that was killed */
    MESSAGE_REMOVE_SCRATCH,    /* [Reach ID, folder] */
    MESSAGE_REMOVE_SOCKET,     /* the sidecar's */
    MESSAGE_RESOLVE,           /* number: whether to follow a last symlink [path] */
    MESSAGE_MAKE_SIDE_FILE,    /* [path] */
    MESSAGE_REMOVE_SIDE_FILES, /* [database] */
    MESSAGE_SPARE_RING,        /* [Reach ID] */

    /* From a planner, which may send RESOLVE and OPEN_GUARD too. */
    MESSAGE_OPEN_SETTINGS, /* [path] of git's; the reply has <the file or folder> */

    MESSAGE_DONE,   /* the reply to any request */
    MESSAGE_FAILED, /* error; from a sandbox, it says that the tool did not start */

    /* From the launcher to a sandbox. */
    MESSAGE_PLAN,          /* number: a PlannerTask {its request}; the reply has {the plan} */
    MESSAGE_LAUNCH,        /* launch {plan} [NAME=VALUE secrets] <three streams, a pinned program>;
                              number: whether <a socket for the guard> follows */
    MESSAGE_GO,            /* the start is on record; a later one thaws a server's process */
    MESSAGE_VERDICT,       /* number: VERDICT_ bits */
    MESSAGE_LOOK_AT_INPUT, /* the reply's number says whether the tool waits for it */

    /* The same, and on from there to the keeper. */
    MESSAGE_SIGNAL,       /* number */
    MESSAGE_GROUP_SIGNAL, /* number; it is for the tool's whole process group */
    MESSAGE_TERMINATE,    /* SIGTERM for all, and SIGKILL after a grace */
    MESSAGE_KILL,
    MESSAGE_TURN, /* a server's process goes on for another call. number: whether it is frozen
 [Reach ID, traceparent]. The guard gets it too. Each answers in kind once it has
 reported all so far, the supervisor with a summary */

    /* From a sandbox to the launcher. Requests for the monitor go this way too. */
    MESSAGE_MECHANISMS,    /* mechanisms [the one that holds each promise] */
    MESSAGE_STARTED,       /* the tool's process is being confined, and will wait for GO */
    MESSAGE_NO_NAMESPACES, /* error */
    MESSAGE_NO_EBPF,       /* error */
    MESSAGE_ATTEMPT,       /* attempt [AttemptText]; the tool waits for the verdict */
    MESSAGE_REPEATS,       /* repeats */
    MESSAGE_STOPPED,       /* number: the signal that has stopped the tool */
    MESSAGE_ENDED,         /* summary; none of the tool's processes is left */

    /* Between the supervisor and the keeper. */
    MESSAGE_MOUNTED, /* pid_range <the tool's root> */
    MESSAGE_RELEASE, /* mechanisms <the cgroup, if any>; the ruleset has the host's files */
    MESSAGE_READY,   /* <the seccomp listener> */
    MESSAGE_BIND,    /* number: the umask [name] <BindFd> */
    MESSAGE_EXITED,  /* number: the wait status of the tool's first process; others are left */

    /* To the guard: from the launcher, and then from the supervisor. */
    MESSAGE_SECRETS,    /* number: whether values are wanted [SecretsText] */
    MESSAGE_GUARD,      /* {plan}; where that needs one, the reply has [its certificate], and
 with number {a Java key store} */
    MESSAGE_CONNECTION, /* attempt: the peer [AttemptText] <the tool's end, any server's> */
    MESSAGE_SQL,        /* {a question}, in place of those three; the reply has {the answer} */

    /* From the guard to the launcher, between a STARTED and a DONE. ATTEMPT goes this way too. */
    MESSAGE_REQUEST, /* number: its Operation [statement, targets...]; it waits for a verdict */
    MESSAGE_REQUEST_VALUES, /* [the request as it was sent] */
    MESSAGE_REQUEST_COUNTS, /* counts; number: which request, from 1, or 0 for those not listed */
    MESSAGE_KINDS,
} MessageKind;

#define MOST_MESSAGE_BYTES (256 * MIB)

enum {
    MOST_GROUPS = 250
};

typedef struct {
    uid_t uid;
    gid_t gid;
    unsigned group_count;
    gid_t groups[MOST_GROUPS];
} UserIds;

typedef struct {
    char build[24];
    bool is_for_server;
    bool is_for_sidecar; /* whose server is not trusted; the rest is for that alone */
    UserIds server;
    UserIds tools;
    unsigned allow_missing;
} MonitorSettings;

typedef enum {
    SETTING_CGROUP, /* as --cgroup names it, or NULL */
    SETTING_MANIFEST,
    SETTING_STATE_FOLDER,
    SETTING_SOCKET,
    SETTING_TOOLS_USER,
    SETTING_TOOLS_HOME,
} SettingsText;

typedef enum {
    SECRETS_PROXY_LOGIN, /* either of these two may be NULL */
    SECRETS_TRACEPARENT,
    SECRETS_LOGINS, /* from here on: a source, a secret's name and its value, in turn */
} SecretsText;

typedef enum {
    PLAN_AS_TOOLS_USER, /* who may see files that the server cannot */
    PLAN_PRIVILEGED,    /* a tool that is admin, or names its user */
    LIST_SECRET_FILES,
} PlannerTask;

/* The signal state that the launcher was started with, which the tool gets as after an exec. */
typedef struct {
    sigset_t mask;
    bool ignores_children;
} CallerSignals;

typedef struct {
    ReachId id;
    Enforcer enforcer;
    bool skips_ebpf_load; /* the kernel has refused it before */
    bool is_served;       /* by a server, whose session and signals the tool does not share */
    bool is_resident;     /* an MCP server, which takes turns */
    CallerSignals signals;
    uint64_t spent_us; /* of the timeout, by earlier attempts */
} Launch;

/* What the host has given one call. */
typedef struct {
    bool uses_ebpf;
    bool was_ebpf_refused; /* by the kernel, which will do so again until the next boot */
    Controllers controllers;
} Mechanisms;

typedef struct {
    Operation operation;
    unsigned rights;
    bool is_allowed; /* and watched */
    bool is_harmless;
    bool has_peer;
    Protocol protocol;
    Address address;
    unsigned port;
    pid_t pid;
    int line;           /* of the grant or endpoint that has allowed it */
    unsigned deny_rule; /* the plan's, from 1; or 0 */
    unsigned tally;     /* in which the LSM programs count its repeats, from 1; or 0 */
} AttemptFacts;

typedef enum {
    ATTEMPT_TARGET,
    ATTEMPT_EXE,
    ATTEMPT_LAYER,
    ATTEMPT_SYSCALL, /* from here on, each may be NULL */
    ATTEMPT_ADVICE,
    ATTEMPT_EXCUSE,
    ATTEMPT_PEER_PATH,
    ATTEMPT_DENIED_FOR, /* the reason of a deny rule that is not the plan's */
    ATTEMPT_ANSWER,     /* the guard's, to the tool */
    ATTEMPT_STATEMENT,  /* that the guard has refused, without its values */
    ATTEMPT_TEXTS,
} AttemptText;

enum {
    VERDICT_IS_PROBE = 1 << 0,
    VERDICT_IS_NEW = 1 << 1, /* it has a record of its own */
    VERDICT_ENDS_CALL = 1 << 2,
};

/* All that the supervisor knows once the tool has gone. */
typedef struct {
    bool has_executed;
    bool has_acted; /* it was let change a file that is not private, or use the network */
    bool may_have_interrupted; /* a syscall that would not have failed unconfined */
    bool has_ending;
    Ending ending;
    Reason limit; /* one that the supervisor saw the tool hit */
    LeftBehind left;
    uint64_t lost_refusals; /* for which the rings had no room */
    uint64_t lost_accesses;
} Summary;

typedef enum {
    BIND_SOCKET,
    BIND_START, /* the folder that a relative name starts from */
    BIND_FOLDER,
    BIND_REPLY,
    BIND_FDS,
} BindFd;

typedef struct {
    MessageKind kind;
    int number;
    union {
        Error error;
        MonitorSettings settings;
        Launch launch;
        Mechanisms mechanisms;
        AttemptFacts attempt;
        Summary summary;
        RequestCounts counts;
        PidRange pid_range;
        struct {
            unsigned tally;
            uint64_t times;
        } repeats;
        struct {
            uint64_t refusals;
            uint64_t accesses;
        } unrecorded; /* the reply to CLEAR_ABANDONED */
        struct {
            struct stat status;
            size_t link_count;
        } resolved; /* with number: errno [path, links, spellings] */
    };

    /* Only what comes before these is sent as it is. */
    Bytes data;
    Strings texts;
    int fds[MOST_PASSED_FDS];
    size_t fd_count;
    Arena arena; /* holds the data and texts of one that was received */
} Message;

#define TEXTS(...)                                                                                 \
    ((Strings){(const char *[]){__VA_ARGS__}, COUNT(((const char *[]){__VA_ARGS__}))})

/* Where it cannot be sent, the other side finds the socket closed, and so ends the call instead of
 * waiting. One without descriptors needs only write, which the tool's filter allows. */
bool message_send(int socket, const Message *message);
/* The same for a socket that others share. It stays open, and takes only a short message. */
bool message_offer(int socket, const Message *message);
/* False where the other side has gone, or has sent nonsense. For one thread of a process only. Free
 * it either way. */
bool message_receive(int socket, Message *message);
/* Closes the descriptors that have not been taken. */
void message_free(Message *message);

/* NULL where it has no such text. */
const char *message_text(const Message *message, size_t index);
/* Takes the file from a reply to RESOLVE. */
bool message_resolved(const Message *reply, Arena *arena, Resolved *file);
/* Does nothing for -1. */
void message_add_fd(Message *message, int fd);
/* -1 where it has no such descriptor. */
int message_take_fd(Message *message, size_t index);

/* Sends the request with a socket for the reply, and puts that reply in its place. */
bool message_ask(int socket, Message *message);
