/* Ships a journal's records to a ClickHouse table. The table itself says how far it has come, so
 * nothing here can be lost or disagree with it. */
#pragma once

#include "audit/export/clickhouse_http.h"
#include "audit/query/call_log.h"
#include "audit/query/cursor.h"

/* It starts as zero, but for `host` and the server's URL, table and delivery. */
typedef struct {
    ClickHouse server;
    const char *host;

    bool knows_cursor;  /* false after any failure, whose outcome only the table knows */
    bool may_have_gaps; /* the table has fewer rows than its last record's number */
    Cursor cursor;
    Position end;     /* of the journal, when all of it was last shipped */
    uint64_t shipped; /* these three add up */
    uint64_t missing;
    uint64_t out_of_order;
} Exporter;

bool clickhouse_check(const Exporter *exporter, Error *error);
/* Ships all that the journal has and the table has not. An error of the reason `usage` will not
 * pass by itself. */
bool clickhouse_ship(Exporter *exporter, CallLog *log, Error *error);
