/* What the guard knows of one PostgreSQL session. For postgres/ alone.
 *
 * Messages go on to the server as they are judged, but the guard waits for the answers at each Sync
 * and Query. So it knows the state of the transaction, and can ask the server between them. */
#pragma once

#include "guard/connection/records.h"
#include "guard/postgres/wire.h"
#include "guard/sql/judgement.h"

enum {
    NAME_SIZE = 64 /* the server tells statements and portals apart by no more */
};

/* What the session keeps of a portal. */
enum {
    PORTAL_STATEMENT,
    PORTAL_RUN, /* as bytes; missing where the server reads the names only at Execute */
};

/* A message that the server has yet to answer. */
typedef struct {
    char type;
    bool is_question;      /* its tree is wanted */
    Step step;             /* about `name` */
    RequestCounts *counts; /* or NULL */
    uint64_t sent_us;
    /* What to put back if it fails. */
    json_t *names; /* the session's statements or portals; or NULL */
    json_t *before;
    char name[NAME_SIZE];
} Pending;

typedef struct {
    Connection *connection;
    Channel *tool;
    Channel *server;
    const char *target; /* postgres://db:5432/shop */
    SqlTerms terms;
    bool has_own_path; /* the tool has started with a search path of its own */

    /* The exchange with the server. */
    Buffer pending;    /* of Pending */
    size_t answered;   /* how many of those */
    size_t passing;    /* bytes of a row that are still to go to the tool */
    char status;       /* of the transaction at the last ReadyForQuery: I, T or E */
    bool is_in_block;  /* after a BEGIN, even before that says so */
    bool is_open;      /* a message has gone since then */
    bool has_run;      /* and one that begins a statement's work */
    bool has_executed; /* and one that may have changed a setting */
    bool has_failed;   /* one since the tool's last Sync or Query; then the rest is skipped */
    bool is_copying_in;
    bool is_over;

    /* While the guard asks, the answers are its own. */
    bool is_asking;
    json_t *answers;
    Buffer tree;    /* the server's reading of a question */
    Buffer failure; /* the body of its error */

    /* While a statement may yet be undone, the tool does not learn that it is complete. */
    bool holds_tag;
    Buffer tag;
    uint64_t tag_rows;
    uint64_t uncommitted_rows;
    json_t *savepoints;  /* each is [name, those rows at the time] */
    bool is_wrapped;     /* in a transaction that the guard has begun */
    int position_offset; /* of the statement in the tool's text */

    long server_version; /* its first number */
    bool has_standard_strings;
    char client_encoding[NAME_SIZE];
    char server_encoding[NAME_SIZE];
    char application[NAME_SIZE]; /* as the server has it */

    /* Each has at least what the server has under that name, so a name that is missing is refused.
     */
    json_t *statements; /* [text, parameter types, whether PREPARE has made it, era] */
    json_t *portals;

    Catalogue catalogue;
    json_t *path; /* the search path under which that was asked */
    uint64_t asked_us;
    uint64_t era; /* from 1; another begins where the tool may have changed what a name means */
    uint64_t schema_changes; /* the guard's count of them, when that was asked */
    bool has_changed_schema; /* in this transaction */
    struct Forms *forms;
    Arena scratch; /* for one statement */
} PostgresSession;
