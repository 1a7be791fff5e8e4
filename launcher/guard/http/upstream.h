/* The one server that a connection of the tool's leads to. The two connections end together, so the
 * tool's client reconnects and retries as it would without the guard. */
#pragma once

#include "base/scrub.h"
#include "guard/connection/records.h"
#include "guard/dialer/link.h"

typedef struct {
    Connection *connection;
    bool is_tls;
    bool is_http2;
    Site site; /* its host is NULL until the tool has named one that is declared */
    Routes routes;
    bool is_tried;
    DialReply dial;
    const char *failure; /* why there is no connection, once that was tried; or NULL */
    const char *error;   /* the same in a word, for the record */
    Bytes protocol;      /* that ALPN has chosen */
    bool has_request;    /* on record */
    Scrubber *secrets;   /* credentials.c */
    bool has_sent_stand_in;
} Upstream;

/* What a Host field or a TLS server name stands for on this connection. Its host is NULL where the
 * text is none. */
Site upstream_site(const Upstream *upstream, Arena *arena, const char *authority);
/* For a client that names none. */
Site upstream_usual_site(const Upstream *upstream, Arena *arena);
/* Empty unless the site is declared for HTTP, at the address that the tool has connected to. */
Routes upstream_routes(const Upstream *upstream, Arena *arena, const Site *site);

/* For a server that is on record though no request to it may be. */
RequestCounts *record_connect(Connection *connection, const Site *site, bool is_tls);
/* A name under a wildcard goes to its domain's name servers, and so is on record first. */
DialReply upstream_dial(Connection *connection, const Site *site, bool is_tls, bool is_wildcard);

/* Keeps both. */
void upstream_choose(Upstream *upstream, const Site *site);
/* Tries only once. `protocols` are for ALPN. */
bool upstream_connect(Upstream *upstream, Bytes protocols);
