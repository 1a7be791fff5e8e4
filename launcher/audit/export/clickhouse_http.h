/* One statement to ClickHouse, over HTTP. Status 200 alone proves nothing: the server may fail
 * after it has sent that, and a proxy may answer in its place. */
#pragma once

#include "audit/export/clickhouse.h"
#include "audit/export/http.h"

enum {
    UNKNOWN_TABLE = 60,
    ALREADY_RUNNING = 216,
};

/* For a query. */
bool clickhouse_ask(Shipment *shipment, const Buffer *statement, Response *answer, Error *error);
/* For a statement that changes something, which the server answers with nothing. */
bool clickhouse_tell(Shipment *shipment, const Buffer *statement, Error *error);

/* The code of the exception that an answer reports, or 0. */
long clickhouse_exception(const Response *answer);
/* Fails for an answer that ClickHouse would not give. */
bool clickhouse_disown(const Shipment *shipment, const Response *answer, Error *error);
