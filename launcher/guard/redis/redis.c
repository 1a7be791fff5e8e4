#include "guard/redis/redis.h"

bool redis_begins_with(Bytes start)
{
    return !start.data;
}

void redis_serve(Connection *connection)
{
    (void)connection;
}
