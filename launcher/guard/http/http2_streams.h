/* What the two sessions of a connection have in common, and what each stream sends on. */
#pragma once

#include <nghttp2/nghttp2.h>

#include "guard/http/steps.h"

/* A stream as one of the two sessions knows it. */
typedef struct {
    int32_t id; /* 0 until it has one */
    bool is_open;
    size_t head_bytes;
    size_t owed; /* bytes that have come, and that its window has yet to get back */
} Half;

typedef struct Stream {
    struct Stream *next;
    Exchange exchange;
    Half tool;
    Half server;
    bool wants_trailers;
    bool has_reply_head; /* on its way to the tool */
    bool is_reset;
} Stream;

typedef struct {
    Upstream *upstream;
    nghttp2_session *tool;
    nghttp2_session *server;
    bool server_speaks; /* HTTP/2, as ALPN or its first frame has shown */
    bool wants_server;
    int32_t last_answered; /* the highest of the tool's streams that has a reply */
    int32_t last_served;   /* of the tool's streams; INT32_MAX until the server leaves */
    uint64_t leaves_us;    /* when it is to be told; or 0 */
    uint32_t leaving_code;
    bool is_curl_7;
    Stream *streams;
    size_t stream_count;
} Relay;

/* Submits all that the exchange has made ready, to either session. */
void stream_advance(Relay *relay, Stream *stream);
/* On both sides. */
void stream_reset(Relay *relay, Stream *stream, uint32_t code);
/* Tells the tool to open no more streams, and to send again those past the server's last. */
void relay_go_away(Relay *relay, int32_t servers_last, uint32_t code);
/* Submits that GOAWAY. Returns the milliseconds until it will, or -1. */
int relay_leave_if_due(Relay *relay);
