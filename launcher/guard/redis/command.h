/* What one command would do: the level that it needs, and the keys that it names. */
#pragma once

#include "guard/redis/roles.h"
#include "guard/redis/table.h"
#include "policy/manifest/sandbox_types.h"

typedef struct {
    Words words;
    const KnownCommand *known;
    const char *title; /* its name, with its subcommand's */
    Level level;
    unsigned char *uses; /* a KeyUse for each word; NULL where it can have no key */
    bool hides_keys;     /* it may reach keys that it does not name */
    bool blocks;
} RedisCommand;

/* Fills in all but the first two. Returns NULL, or the error that the server would give. */
const char *command_describe(Arena *arena, ServerCommands table, RedisCommand *command);

/* `place`, and a key in it. */
const char *key_target(Arena *arena, const char *place, Bytes key);
/* Its keys, with those that it writes first; or else `place`. */
Strings command_targets(Arena *arena, const RedisCommand *command, const char *place);
/* As one would type it, but never with a password. */
void command_add_text(const RedisCommand *command, Buffer *text);
