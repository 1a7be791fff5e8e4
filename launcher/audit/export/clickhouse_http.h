/* One statement to ClickHouse, over HTTP. Status 200 alone proves nothing: the server may fail
 * after it has sent that, and a proxy may answer in its place. */
#pragma once

#include "audit/export/http.h"

enum {
    UNKNOWN_TABLE = 60,
    ALREADY_RUNNING = 216,
};

typedef struct {
    const char *url;
    const char *table;
    Digest journal;
    Delivery delivery;
    bool has_own_headers; /* the server's answers have headers of ClickHouse's own */
} ClickHouse;

/* For a query. */
bool clickhouse_query(ClickHouse *server, const Buffer *statement, HttpResponse *answer,
                      Error *error);
/* For a statement that changes something, which the server answers with nothing. */
bool clickhouse_execute(ClickHouse *server, const Buffer *statement, Error *error);

/* The code of the exception that an answer reports, or 0. */
long clickhouse_exception(const HttpResponse *answer);
/* Fails for an answer that ClickHouse would not give. */
bool clickhouse_fail_unexpected(const ClickHouse *server, const HttpResponse *answer, Error *error);
