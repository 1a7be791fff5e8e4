/* What a plan allows of HTTP. The guard and `reach why` both ask this. */
#pragma once

#include "policy/plan/attempt.h"

#define GRPC_READS                                                                                 \
    "/grpc.@(health.v1.Health/@(Check|Watch|List)|"                                                \
    "reflection.v1?(alpha).ServerReflection/ServerReflectionInfo)"

/* What is known of a request beyond its method and its path. */
typedef enum {
    EFFECT_BY_METHOD,
    EFFECT_READS,   /* such as git's fetch */
    EFFECT_QUERIES, /* GraphQL that reads, which needs no entry in `allow_requests` */
    EFFECT_WRITES,  /* whatever `read_requests` says */
} Effect;

typedef struct {
    const char *method;
    const char *path; /* as http_path() gives it */
    Effect effect;
    const char *kind; /* for EFFECT_WRITES: "a WebSocket" */
} HttpRequest;

typedef struct {
    Operation operation;
    Routes allowing; /* empty where it is refused */
    int line;        /* that decides; or 0 */
    const char *why;
    const char *hint; /* NULL where it is allowed */
} HttpVerdict;

/* Each takes what site_routes() gives, which is not empty. */

/* Whether any rule depends on the path. */
bool http_has_lists(Routes routes);
/* The form in which a path is judged and forwarded. */
const char *http_path(Arena *arena, Routes routes, const char *typed);

typedef enum {
    GRAPHQL_NO,
    GRAPHQL_MAYBE, /* some server would take it for that path */
    GRAPHQL_YES,
} GraphqlPath;
GraphqlPath http_graphql_path(Routes routes, const char *path);

/* The tool may send what any of the routes allows and none denies. */
HttpVerdict http_decide(Arena *arena, const Plan *plan, Routes routes, HttpRequest request);
/* A sentence for the tool on what it may send there. */
const char *http_allowed_text(Arena *arena, const Plan *plan, Routes routes);
