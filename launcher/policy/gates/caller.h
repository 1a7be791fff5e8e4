/* Who calls, and how that was proved. Each way in makes a Caller once, before anything else. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

typedef enum {
    PROOF_NONE,        /* which the first gate refuses, so that a way in fails closed */
    PROOF_SAME_USER,   /* it has started this process, and so could change the manifest too */
    PROOF_SOCKET_PEER, /* by the credentials of a Unix socket */
    PROOF_TOKEN,       /* by the request's token alone; it has no user or process on this host */
} Proof;

typedef struct {
    Proof proof;
    uid_t uid;
    pid_t pid;
    const char *via; /* the way in, as the journal names it; NULL for the command line */
} Caller;

/* Call it before the process changes its user. */
Caller caller_same_user(void);
/* The `uid`, `pid` and `via` of a record, as far as they are proved. */
json_t *caller_json(Caller caller);
