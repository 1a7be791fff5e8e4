/* One request and its reply, whichever version of HTTP carries them. */
#pragma once

#include "guard/connection/records.h"
#include "guard/http/echoes.h"
#include "guard/http/form.h"
#include "guard/http/upstream.h"
#include "policy/plan/http_rules.h"

enum {
    LARGEST_REQUEST_HEAD = 64 * 1024,
    LARGEST_REPLY_HEAD = 256 * 1024,
    MOST_FIELDS = 500,
    LONGEST_METHOD = 31,
};

#define METHOD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ-_"
#define NO_LENGTH UINT64_MAX

/* A message on its way through. */
typedef struct {
    Fields fields;
    bool has_body;
    uint64_t length; /* of the body, or NO_LENGTH */
    bool is_ready;   /* its head may go out */
    Buffer body;
    size_t taken; /* of `body` */
    Fields trailers;
    bool has_ended;
} Flow;

static inline size_t flow_size(const Flow *flow)
{
    return flow->body.size - flow->taken;
}

/* The bytes stay in place until more are added. */
static inline const char *flow_take(Flow *flow, size_t size)
{
    flow->taken += size;
    return buffer_text(&flow->body) + flow->taken - size;
}

typedef enum {
    EXCHANGE_NEW,
    EXCHANGE_HELD, /* until its body can be judged too */
    EXCHANGE_SENT,
    EXCHANGE_ANSWERED, /* by the guard; the rest of the request is dropped */
} ExchangeState;

typedef struct {
    Upstream *upstream;
    Arena arena;
    ExchangeState state;

    const char *method;
    const char *target; /* the path and the query; judged, it is in its normal form */
    const char *authority;
    Flow request;
    bool wants_websocket;
    bool owes_continue; /* the tool is to be told to send its body */

    unsigned status;
    const char *reason;
    Flow reply;
    bool ends_connection;
    bool is_broken; /* the reply cannot be finished */

    /* judge.c */
    Site site;
    const char *path;
    const char *query; /* or NULL */
    const char *url;   /* without that */
    size_t held_bytes;
    PartSearch *parts; /* NULL unless its body is searched as it passes */

    Operation operation; /* once it is sent */
    Scrubber secrets;
    Echoes echoes;
    RequestCounts *counts; /* NULL unless the outcome is still to be recorded */
    uint64_t sent_us;
} Exchange;

static inline Guard *guard_of(const Exchange *exchange)
{
    return exchange->upstream->connection->guard;
}

/* Whether there is any request that the tool may not send to this server. */
static inline bool is_restricted(const Exchange *exchange)
{
    return guard_of(exchange)->plan->request_level == LEVEL_READ ||
           http_has_lists(exchange->upstream->routes);
}

static inline HttpVerdict exchange_decide(Exchange *exchange, HttpRequest request)
{
    return http_decide(&exchange->arena, guard_of(exchange)->plan, exchange->upstream->routes,
                       request);
}
