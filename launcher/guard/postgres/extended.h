/* The extended protocol: statements and portals by name. */
#pragma once

#include "guard/postgres/session.h"

/* For Parse, Bind, Describe, Execute and Close. */
void take_extended(PostgresSession *session, Packet packet);
/* For SqlTerms. */
const char *prepared_by_sql(const void *session, const char *name, uint64_t *era);
