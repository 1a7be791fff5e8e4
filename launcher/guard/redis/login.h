/* Who a connection is logged in as, which database it is in, and so which routes hold for it. */
#pragma once

#include "guard/redis/judge.h"
#include "guard/redis/relay.h"

#define DEFAULT_USER "default"

/* Zero, but for the relay, is a new connection's. Each function needs the relay to have settled. */
typedef struct {
    Relay *relay;
    Buffer user;        /* as the tool has named it; empty for the default one */
    const Route *route; /* with whose secret the guard has logged in; or NULL */
    int64_t database;
    bool is_ready; /* the rest is up to date */
    RedisScope scope;
    Arena arena; /* of the scope */
} Login;

/* The route for a user, in that database if there is one; or NULL. */
const Route *login_route(const Login *login, const char *user, int64_t database);
const char *login_user(const Login *login);
bool route_has_database(const Route *route, int64_t database);
/* The target that stands for a database. */
const char *login_place(Arena *arena, const Login *login, int64_t database);

/* Each returns NULL, or the error for the tool. */

/* With the route's secret if it has one, or else with the tool's own AUTH. */
const char *login_as(Arena *arena, Login *login, const Route *route, const char *user, Words auth);
/* Logs in where the guard has a secret, and has not used it yet. */
const char *login_with_secret(Arena *arena, Login *login);
/* Also selects the endpoint's database, and fills in the scope. */
const char *login_prepare(Arena *arena, Login *login);

/* As the server does for RESET. */
void login_forget(Login *login);
