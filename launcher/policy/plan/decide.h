/* What a plan allows. These functions are pure, and everything that judges an access asks them. */
#pragma once

#include "policy/plan/plan.h"

typedef struct {
    bool is_allowed;
    bool is_in_kernel;         /* Landlock allows it too */
    bool is_watched;           /* record it even so */
    const Grant *grant;        /* that allows it */
    const DenyRule *deny_rule; /* that refuses it; NULL where it only lacks a grant */
} Verdict;

/* `path` is resolved. The files of the call's own processes are named under /proc/self. */
Verdict plan_decide(const Plan *plan, const char *path, unsigned rights);
/* A pinned file that the tool may write, and that therefore only the broker can serve; or NULL. */
const PinnedFile *plan_writable_pin(const Plan *plan);

/* The deny rule that withholds any of `rights` at `path`, or NULL. */
const DenyRule *plan_deny_at(const Plan *plan, const char *path, unsigned rights);
/* The same for a pattern that matches the path as it read at some symlink. */
const DenyRule *plan_deny_on_links(const Plan *plan, Strings links, unsigned rights);
/* The deny rule that a folder or symlink would shift by coming to `path` or leaving it, or NULL. */
const DenyRule *plan_deny_through(const Plan *plan, const char *path);
/* Whether what lies beneath a folder is under the same rules at both paths. */
bool plan_keeps_rules(const Plan *plan, const char *from, const char *to);

/* The private grant that holds `path`, or NULL. */
const Grant *plan_private_grant(const Plan *plan, const char *path);
/* Whether it is a grant of the host's, beneath a folder that is otherwise redirected. */
bool plan_shows_through(const Plan *plan, const Grant *grant);

/* The other end of a connection, or the address that a socket listens on. */
typedef struct {
    Protocol protocol;
    Address address;
    unsigned port;
    const char *path; /* of a Unix socket: resolved, or @name */
} Peer;

/* The endpoint that covers `peer`, or NULL. */
const Endpoint *endpoint_for(Endpoints endpoints, const Peer *peer);
const Endpoint *endpoint_to_listen(const Plan *plan, const Peer *peer);
const char *peer_text(Arena *arena, const Peer *peer);

#define LAYER_GUARD "guard"

bool plan_needs_guard(const Plan *plan);
/* Whether the tool has to be given the guard's certificate. */
bool plan_needs_authority(const Plan *plan);
/* Whether a connection there goes through the guard. */
bool plan_guards(const Plan *plan, const Peer *peer);
/* What holds the promise `requests`; NULL for a plan that has no endpoint. */
const char *plan_requests_protection(const Plan *plan);
bool route_leads_to(const Route *route, const Peer *peer);
