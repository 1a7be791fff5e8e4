#include "guard/redis/login.h"

static const char *password_of(const Login *login, const Route *route)
{
    return route_password(login->relay->connection->guard, route);
}

const char *login_user(const Login *login)
{
    return login->user.size ? login->user.data : DEFAULT_USER;
}

bool route_has_database(const Route *route, int64_t database)
{
    const char *named = route->endpoint.service.database;
    int64_t number = 0;
    return !named || (resp_number(word_of(named), &number) && number == database);
}

static bool has_user(const Route *route, const char *user)
{
    return !route->endpoint.service.user || equal(route->endpoint.service.user, user);
}

/* A tool that names no user leaves the choice to a guard that logs in for it. */
const Route *login_route(const Login *login, const char *user, int64_t database)
{
    const Route *best = NULL;
    int best_rank = -1;
    for_each(route, login->relay->connection->routes) {
        bool has_secret = password_of(login, route);
        int rank = 2 * route_has_database(route, database) + has_secret;
        if (rank > best_rank &&
            (has_user(route, user) || (has_secret && equal(user, DEFAULT_USER)))) {
            best = route;
            best_rank = rank;
        }
    }
    return best;
}

const char *login_place(Arena *arena, const Login *login, int64_t database)
{
    const Connection *connection = login->relay->connection;
    const Route *route =
        login_route(login, login_user(login), database) ?: connection->routes.items;
    return arena_format(arena, "%s/%lld", route_target(arena, route, &connection->peer),
                        (long long)database);
}

static const char *ask_for_ok(Arena *arena, Login *login, Words words)
{
    RespValue reply = relay_ask(login->relay, words);
    return reply.type == '+' && resp_is(reply, "OK") ? NULL : resp_error(arena, reply);
}

static const char *send_secret(Arena *arena, Login *login, const Route *route, const char *user)
{
    Bytes password = word_of(password_of(login, route));
    user = route->endpoint.service.user ?: user;
    const char *error =
        ask_for_ok(arena, login,
                   equal(user, DEFAULT_USER) ? WORDS(word_of("AUTH"), password)
                                             : WORDS(word_of("AUTH"), word_of(user), password));
    if (!error)
        return NULL;
    /* A server that does not know AUTH quotes its arguments. */
    int size = (int)strcspn(error, strstr(error, password.data) ? " " : "'`\"");
    return arena_format(arena,
                        "%.*s (Reach's guard could not log in with the secret %s of %s; correct "
                        "that, or the endpoint's user)",
                        size, error, route->secret, route_owner(arena, route));
}

const char *login_as(Arena *arena, Login *login, const Route *route, const char *user, Words auth)
{
    bool has_secret = password_of(login, route);
    const char *error =
        has_secret ? send_secret(arena, login, route, user) : ask_for_ok(arena, login, auth);
    if (error)
        return error;
    buffer_cut(&login->user, 0);
    buffer_add_text(&login->user, user);
    login->route = has_secret ? route : NULL;
    login->is_ready = false;
    return NULL;
}

const char *login_with_secret(Arena *arena, Login *login)
{
    const char *user = arena_copy(arena, login_user(login));
    const Route *route = login_route(login, user, login->database);
    return route && route != login->route && password_of(login, route)
               ? login_as(arena, login, route, user, (Words){0})
               : NULL;
}

static const char *select_database(Arena *arena, Login *login, const Route *route)
{
    if (route_has_database(route, login->database))
        return NULL;
    Bytes number = word_of(route->endpoint.service.database);
    const char *error = ask_for_ok(arena, login, WORDS(word_of("SELECT"), number));
    if (!error && resp_number(number, &login->database))
        return NULL;
    return arena_format(arena, "%s (Reach's guard could not select the endpoint's database %s)",
                        error ?: "ERR", number.data);
}

static void make_scope(Login *login, const Route *chosen)
{
    const Connection *connection = login->relay->connection;
    const char *user = chosen->endpoint.service.user ?: login_user(login);
    Arena *arena = &login->arena;
    arena_free(arena);
    RedisScope *scope = &login->scope;
    *scope = (RedisScope){connection->guard->plan->request_level, chosen->rules, login->database,
                          .place = login_place(arena, login, login->database),
                          .owner = route_owner(arena, chosen)};
    for_each(route, connection->routes) {
        scope->has_password |= password_of(login, route) != NULL;
        if (!route_has_database(route, login->database) || !has_user(route, user))
            continue;
        if (route != chosen)
            scope->rules = rules_merge(arena, scope->rules, &route->rules);
        if (route->endpoint.service.database)
            scope->database_line = route->endpoint.line ?: 1;
    }
}

const char *login_prepare(Arena *arena, Login *login)
{
    const Route *route = login_route(login, login_user(login), login->database);
    if (!route)
        return arena_format(arena, "NOAUTH this tool may use the server only as %s; log in first",
                            login->relay->connection->routes.items[0].endpoint.service.user);
    const char *error = login_with_secret(arena, login) ?: select_database(arena, login, route);
    if (!error)
        make_scope(login, route);
    login->is_ready = !error;
    return error;
}

void login_forget(Login *login)
{
    buffer_free(&login->user);
    arena_free(&login->arena);
    *login = (Login){login->relay};
}
