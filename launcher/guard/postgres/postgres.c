#include "guard/postgres/postgres.h"

bool postgres_begins_with(Bytes start)
{
    return !start.data;
}

void postgres_serve(Connection *connection)
{
    (void)connection;
}
