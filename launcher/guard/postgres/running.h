/* Runs one statement that has been admitted: it counts the rows that it changes, passes on those of
 * a COPY, and follows what it does to the session. */
#pragma once

#include "guard/postgres/forms.h"
#include "guard/postgres/session.h"

/* A statement on its way to the server. */
typedef struct {
    Effects effects;
    Operation operation;
    RequestCounts *counts;      /* NULL for an empty statement */
    char object[2 * NAME_SIZE]; /* that it changes, where there is a limit on that */
    uint64_t sent_us;
    uint64_t rows_before; /* of the session, for a change that has to be measured */
} Run;

/* Puts the first of its form on record. */
Run run_of(PostgresSession *session, Form *form);
/* Whether its change counts against `max_rows_changed`. It then has to run to its end, and inside a
 * transaction. */
bool run_is_limited(const PostgresSession *session, const Run *run);

/* False where it may not be sent after all. */
bool run_prepare(PostgresSession *session, Run *run);
/* Once its Query or Execute has been put. `text` is the statement's. */
void run_note_sent(PostgresSession *session, Run *run, char type, const char *text);
/* Waits for its end. One that passes the limit is then undone. */
void run_await(PostgresSession *session, const Run *run);
/* Gives the tool the answer that was held back, unless the statement has failed since. */
void run_release(PostgresSession *session, const Run *run);
