#include "guard/redis/session.h"

static void refuse(Login *login, Arena *arena, Refusal refusal)
{
    record_refusal(login->relay->connection, refusal);
    relay_reject(login->relay, arena_format(arena, "NOPERM %s", refusal.message));
}

static Pending record_command(Login *login, Arena *arena, const RedisCommand *command)
{
    Guard *guard = login->relay->connection->guard;
    const char *place = login->scope.place;
    if (!login->is_ready) { /* the guard is yet to select the endpoint's database */
        const Route *route = login_route(login, login_user(login), login->database);
        int64_t database = login->database;
        if (route && route->endpoint.service.database)
            resp_number(word_of(route->endpoint.service.database), &database);
        place = login_place(arena, login, database);
    }
    RequestCounts *counts =
        record_form(guard, command->level == LEVEL_READ ? OPERATION_READ : OPERATION_WRITE,
                    command->title, command_targets(arena, command, place));
    if (record_wants_values(guard)) {
        SCOPED(buffer_free) Buffer text = {0};
        command_add_text(command, &text);
        record_values(guard, buffer_text(&text));
    }
    return (Pending){counts,
                     record_sent(guard, counts,
                                 command->level == LEVEL_ADMIN ? NEEDS_ADMIN | NEEDS_NO_LISTS : 0),
                     command->known->role,
                     command->known->subscription,
                     (uint32_t)command->words.count - 1,
                     .blocks = command->blocks};
}

static void forward(Login *login, Arena *arena, const RedisCommand *command)
{
    relay_send(login->relay, command->words, record_command(login, arena, command));
}

/* For a command whose outcome decides how the next is judged. */
static bool forward_and_wait(Login *login, Arena *arena, const RedisCommand *command)
{
    forward(login, arena, command);
    return relay_settle(login->relay) && login->relay->was_ok;
}

/* In a transaction, such a command would take effect only after the next ones have been judged. */
static bool is_outside_multi(Login *login, Arena *arena, const RedisCommand *command)
{
    if (!relay_settle(login->relay))
        return false;
    if (login->relay->state.is_in_multi)
        relay_reject(login->relay,
                     arena_format(arena,
                                  "ERR Reach's guard takes no %s inside MULTI; send it beforehand",
                                  command->title));
    return !login->relay->state.is_in_multi;
}

/* `auth` has a password, or a user and a password. The tool has its error where this is false. */
static bool authenticate(Login *login, Arena *arena, Words auth)
{
    Connection *connection = login->relay->connection;
    Bytes user = auth.count == 3 ? auth.items[1] : word_of(DEFAULT_USER);
    if (!user.size || strlen(user.data) != user.size) {
        relay_reject(login->relay, "WRONGPASS a user's name cannot be empty or have a NUL in it");
        return false;
    }
    const Route *route = login_route(login, user.data, login->database);
    if (!route) {
        route = connection->routes.items;
        refuse(
            login, arena,
            (Refusal){
                OPERATION_READ,
                key_target(arena, login_place(arena, login, login->database), word_of("AUTH")),
                arena_format(arena, "this tool may log in only as %s",
                             route->endpoint.service.user),
                arena_format(arena, "to allow another user, add an endpoint with that name to %s",
                             route_owner(arena, route)),
                route->endpoint.line});
        return false;
    }
    Pending pending =
        record_command(login, arena, &(RedisCommand){auth, known_command(auth), "AUTH"});
    const char *error = login_as(arena, login, route, user.data, auth);
    record_outcome(connection->guard, pending.counts, pending.sent_us,
                   error ? arena_slice(arena, error, strcspn(error, " ")) : NULL, 0);
    if (error)
        relay_reject(login->relay, error);
    return !error;
}

static void take_auth(Login *login, Arena *arena, const RedisCommand *command)
{
    if (command->words.count < 2 || command->words.count > 3)
        relay_reject(login->relay, "ERR wrong number of arguments for 'auth' command");
    else if (authenticate(login, arena, command->words))
        relay_answer(login->relay, '+', "OK");
}

/* Its login goes ahead as a command of its own, since a HELLO that fails may have logged in. */
static void take_hello(Login *login, Arena *arena, RedisCommand *command)
{
    Words words = command->words;
    Words rest = {0};
    Words auth = {0};
    for (size_t i = 0; i < words.count; i++) {
        if (i >= 2 && word_is(words, i, "AUTH") && i + 2 < words.count) {
            auth = (Words){words.items + i, 3};
            i += 2;
            continue;
        }
        if (i >= 2 && !(word_is(words, i, "SETNAME") && i + 1 < words.count)) {
            relay_reject(login->relay, "ERR Syntax error in HELLO option");
            return;
        }
        if (i >= 2)
            list_add(arena, &rest, words.items[i++]);
        list_add(arena, &rest, words.items[i]);
    }
    if (auth.count &&
        !authenticate(login, arena, WORDS(word_of("AUTH"), auth.items[1], auth.items[2])))
        return;
    const char *error = login_with_secret(arena, login);
    command->words = rest;
    if (error)
        relay_reject(login->relay, error);
    else
        forward(login, arena, command);
}

static void refuse_database(Login *login, Arena *arena, int64_t database)
{
    const char *allowed = "";
    for_each(route, login->relay->connection->routes)
        if (route->endpoint.service.database)
            allowed = arena_join(arena, allowed, ", ", route->endpoint.service.database);
    refuse(login, arena,
           (Refusal){OPERATION_READ, login_place(arena, login, database),
                     arena_format(arena, "this tool may use only the database %s", allowed),
                     arena_format(arena, "add an endpoint with the database %lld to %s",
                                  (long long)database, login->scope.owner),
                     login->scope.database_line});
}

static void take_select(Login *login, Arena *arena, const RedisCommand *command)
{
    int64_t database = 0;
    if (command->words.count != 2 || !resp_number(command->words.items[1], &database)) {
        relay_reject(login->relay, "ERR value is not an integer or out of range");
    } else if (database == login->database) {
        forward(login, arena, command);
    } else if (!route_has_database(login_route(login, login_user(login), database), database)) {
        refuse_database(login, arena, database);
    } else if (is_outside_multi(login, arena, command) && forward_and_wait(login, arena, command)) {
        login->database = database;
        login->is_ready = false;
    }
}

/* With no other reply under way, no mistake in counting them can let this one pass unfiltered. */
static void forward_filtered(Login *login, Arena *arena, const RedisCommand *command)
{
    if (!relay_settle(login->relay))
        return;
    Pending pending = record_command(login, arena, command);
    pending.is_filtered = true;
    relay_send(login->relay, command->words, pending);
}

static void take_allowed(Login *login, Arena *arena, const RedisCommand *command)
{
    Role role = command->known->role;
    if (role == ROLE_SELECT) {
        take_select(login, arena, command);
    } else if (role == ROLE_MONITOR) {
        if (is_outside_multi(login, arena, command))
            forward_and_wait(login, arena, command);
    } else if (role == ROLE_CONFIG_GET ? login->scope.has_password
                                       : (role == ROLE_KEYS || role == ROLE_SCAN) &&
                                             login->scope.rules.allow_keys.line) {
        forward_filtered(login, arena, command);
    } else if ((role != ROLE_SUBSCRIBE && role != ROLE_UNSUBSCRIBE) ||
               is_outside_multi(login, arena, command)) {
        forward(login, arena, command);
    }
}

static void take_judged(Login *login, Lookup *lookup, Arena *arena, RedisCommand *command)
{
    if (!login->is_ready && !relay_settle(login->relay))
        return;
    const char *error = login->is_ready ? NULL : login_prepare(arena, login);
    ServerCommands table = {0};
    error = error ?: lookup_table(arena, lookup, command, &table) ?: command_describe(arena, table, command);
    if (error) {
        relay_reject(login->relay, error);
        return;
    }
    Refusal refusal = redis_judge(arena, &login->scope, command);
    if (refusal.message)
        refuse(login, arena, refusal);
    else
        take_allowed(login, arena, command);
}

void session_take(Login *login, Lookup *lookup, Words words)
{
    SCOPED(arena_free) Arena arena = {0};
    const KnownCommand *known = known_command(words);
    RedisCommand command = {words, known, known->name};
    if (known->role == ROLE_QUIT) {
        forward_and_wait(login, &arena, &command);
    } else if (known->role == ROLE_RESET) {
        if (forward_and_wait(login, &arena, &command))
            login_forget(login);
    } else if (login->relay->state.is_monitoring && !word_is(words, 0, "PING")) {
        relay_reject(login->relay,
                     "ERR after MONITOR, Reach's guard takes only PING, RESET and QUIT");
    } else if (known->role == ROLE_AUTH) {
        if (is_outside_multi(login, &arena, &command))
            take_auth(login, &arena, &command);
    } else if (known->role == ROLE_HELLO) {
        if (is_outside_multi(login, &arena, &command))
            take_hello(login, &arena, &command);
    } else {
        take_judged(login, lookup, &arena, &command);
    }
}
