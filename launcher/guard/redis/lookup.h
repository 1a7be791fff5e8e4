/* Asks the server what a command does. All of a call's connections share the answers. */
#pragma once

#include "guard/redis/command.h"
#include "guard/redis/relay.h"

/* Zero, but for the first two, is a new connection's. */
typedef struct {
    Relay *relay;
    const char *peer;
    const struct RedisTable *tables; /* the call's, as this connection last saw them */
} Lookup;

/* Gives a table that has the command if the server has it. Returns NULL, or the tool's error. */
const char *lookup_table(Arena *arena, Lookup *lookup, const RedisCommand *command,
                         ServerCommands *table);
