/* The server's commands, as its reply to COMMAND describes them. */
#pragma once

#include "guard/redis/resp.h"

enum {
    COMMAND_READS = 1 << 0,
    COMMAND_WRITES = 1 << 1,
    COMMAND_IS_ADMIN = 1 << 2,
    COMMAND_IS_SCRIPTING = 1 << 3,
    COMMAND_BLOCKS = 1 << 4,
    COMMAND_HIDES_KEYS = 1 << 5, /* its specs do not find them all */
};

/* Where some of a command's keys are. The names are those of Redis's key specifications. */
typedef struct {
    bool is_read_only;
    const char *keyword; /* the keys begin after it; or NULL */
    int64_t index;       /* where they begin, or where the search for the keyword does */
    bool is_counted;     /* by an argument, and not a range */
    int64_t keynumidx, firstkey;
    int64_t lastkey, limit;
    int64_t keystep;
} KeySpec;

typedef struct ServerCommand ServerCommand;
typedef LIST(ServerCommand) ServerCommands; /* in the order of their names */

struct ServerCommand {
    const char *name;  /* a subcommand's without its command's */
    const char *title; /* CONFIG GET */
    int64_t arity;
    unsigned flags;
    LIST(KeySpec) specs;
    ServerCommands subcommands;
};

/* Empty where the reply is no such table. */
ServerCommands table_parse(Arena *arena, RespValue reply);
const ServerCommand *table_find(ServerCommands commands, const char *name);

typedef enum {
    USE_NONE,
    USE_READ,
    USE_WRITE,
    USE_PATTERN, /* of SORT, which reads the keys that it makes from it */
} KeyUse;

/* Sets a KeyUse for each word that is a key. False where there may be more. */
bool table_find_keys(const ServerCommand *command, Words words, unsigned char *uses);
