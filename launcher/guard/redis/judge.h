/* Holds a command to a level, a database and `allow_keys`. It does no more than decide. */
#pragma once

#include "guard/connection/records.h"
#include "guard/redis/command.h"

/* What holds for a connection, as the user that it is and in the database that it has selected. */
typedef struct {
    Level level;
    RequestRules rules;
    int64_t database;
    int database_line; /* of the endpoint that names it; 0 where any will do */
    bool has_password; /* which the guard holds, and the tool must not see */
    const char *place; /* redis://cache:6379/0 */
    const char *owner;
} RedisScope;

/* Without a message where the command may go to the server. */
Refusal redis_judge(Arena *arena, const RedisScope *scope, const RedisCommand *command);
