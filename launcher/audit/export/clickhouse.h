/* Ships a journal's records to a ClickHouse table. The table itself says how far it has come, so
 * nothing here can be lost or disagree with it. */
#pragma once

#include "audit/journal/delivery.h"
#include "audit/query/cursor.h"
#include "audit/query/trail.h"

/* It starts as zero, but for the first four. */
typedef struct {
    const char *url;
    const char *table;
    const char *host;
    Delivery delivery;

    bool knows_cursor;  /* false after any failure, whose outcome only the table knows */
    bool is_signed;     /* the server's answers have headers of ClickHouse's own */
    bool may_have_gaps; /* the table has fewer rows than its last record's number */
    Digest journal;
    Cursor cursor;
    Place end;        /* of the journal, when all of it was last shipped */
    uint64_t shipped; /* these three add up */
    uint64_t missing;
    uint64_t out_of_order;
} Shipment;

bool clickhouse_check(const Shipment *shipment, Error *error);
/* Ships all that the trail has and the table has not. An error of the reason `usage` will not pass
 * by itself. */
bool clickhouse_ship(Shipment *shipment, Trail *trail, Error *error);
