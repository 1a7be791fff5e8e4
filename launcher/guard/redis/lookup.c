#include "guard/redis/lookup.h"

/* The whole table takes some milliseconds, and most calls use only a few commands. */
enum {
    MOST_SINGLE_LOOKUPS = 8
};

/* None changes once it is in the list, so only the list's head needs the lock. */
typedef struct RedisTable {
    const struct RedisTable *older;
    size_t number;
    const char *peer;
    ServerCommands commands;
    bool is_whole;
} RedisTable;

/* A NULL name asks for the whole table. */
static const RedisTable *table_with(const Lookup *lookup, const char *name)
{
    const RedisTable *table = lookup->tables;
    while (table && !(equal(table->peer, lookup->peer) &&
                      (table->is_whole || (name && table_find(table->commands, name)))))
        table = table->older;
    return table;
}

static void catch_up(Lookup *lookup)
{
    Guard *guard = lookup->relay->connection->guard;
    SCOPED_LOCK(&guard->lock);
    lookup->tables = guard->redis_tables;
}

static void keep(Lookup *lookup, RespValue reply, bool is_whole)
{
    Guard *guard = lookup->relay->connection->guard;
    SCOPED_LOCK(&guard->lock);
    lookup->tables = guard->redis_tables;
    if (!reply.count || table_with(lookup, NULL))
        return;
    RedisTable *table = arena_alloc(&guard->arena, sizeof *table);
    *table = (RedisTable){lookup->tables, lookup->tables ? lookup->tables->number + 1 : 1,
                          arena_copy(&guard->arena, lookup->peer),
                          table_parse(&guard->arena, reply), is_whole};
    if (table->commands.count)
        lookup->tables = guard->redis_tables = table;
}

static const char *explained(Arena *arena, RespValue reply)
{
    const char *error = resp_error(arena, reply);
    if (resp_is_error(reply.type) && !starts_with(error, "NOPERM") &&
        !starts_with(error, "ERR unknown"))
        return error;
    return arena_format(arena,
                        "ERR Reach's guard has to ask the server what each command does, and "
                        "COMMAND has failed (%s). Allow it, as with ACL SETUSER NAME +command",
                        error);
}

static const char *ask_server(Arena *arena, Lookup *lookup, const char *name)
{
    relay_settle(lookup->relay);
    catch_up(lookup);
    /* For `config|get` the server would describe a subcommand, as if it were GET. */
    if (!table_with(lookup, name) && name && !strchr(name, '|') &&
        (!lookup->tables || lookup->tables->number < MOST_SINGLE_LOOKUPS))
        keep(lookup,
             relay_ask(lookup->relay, WORDS(word_of("COMMAND"), word_of("INFO"), word_of(name))),
             false);
    if (table_with(lookup, name))
        return NULL;
    RespValue reply = relay_ask(lookup->relay, WORDS(word_of("COMMAND")));
    keep(lookup, reply, true);
    return table_with(lookup, name) ? NULL : explained(arena, reply);
}

const char *lookup_table(Arena *arena, Lookup *lookup, const RedisCommand *command,
                         ServerCommands *table)
{
    /* After these the server answers no question. */
    Role role = command->known->role;
    bool needs_whole = role == ROLE_MULTI || role == ROLE_SUBSCRIBE || role == ROLE_MONITOR;
    const char *name = needs_whole ? NULL : command->words.items[0].data;
    const char *error = table_with(lookup, name) ? NULL : ask_server(arena, lookup, name);
    const RedisTable *found = table_with(lookup, name);
    *table = found ? found->commands : (ServerCommands){0};
    return error;
}
