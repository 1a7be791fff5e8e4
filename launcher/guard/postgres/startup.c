#include "guard/postgres/startup.h"

#include <ctype.h>

#include "guard/postgres/replies.h"
#include "guard/sql/statements.h"

enum {
    PROTOCOL_3 = 3 << 16,
    LONGEST_APPLICATION = 26, /* which leaves room for the Reach ID */
};

typedef struct {
    const char *name;
    const char *value;
} Parameter;

typedef struct {
    const char *user;
    const char *database;
    const char *application;
    const char *replication;
    LIST(Parameter) settings;
    Strings extensions; /* of the protocol, which the guard does not speak */
    const char *strange_option;
} Start;

static void add_setting(Arena *arena, Start *start, const char *name, const char *value)
{
    if (strcasecmp(name, "application_name") == 0)
        start->application = value;
    else
        list_add(arena, &start->settings, (Parameter){in_lower_case(arena, name), value});
}

/* A backslash keeps the next character in the word. NULL past the last. */
static char *next_word(char **rest)
{
    char *word = *rest += strspn(*rest, " \t\r\n");
    char *to = word;
    for (; **rest && !isspace((unsigned char)**rest); ++*rest) {
        *rest += **rest == '\\' && (*rest)[1];
        *to++ = **rest;
    }
    *rest += **rest != '\0';
    *to = '\0';
    return *word ? word : NULL;
}

static void read_options(Arena *arena, Start *start, const char *options)
{
    char *rest = arena_copy(arena, options);
    for (char *word; (word = next_word(&rest));) {
        char *value = equal(word, "-c")                                    ? next_word(&rest)
                      : starts_with(word, "-c") || starts_with(word, "--") ? word + 2
                                                                           : NULL;
        if (!value || !strchr(value, '=')) {
            start->strange_option = word;
            continue;
        }
        char *name = strsep(&value, "=");
        for (char *dash; (dash = strchr(name, '-'));)
            *dash = '_';
        if (!*name || starts_with(name, "_pq_") ||
            strings_contain(NAMES("user", "database", "options", "replication"),
                            in_lower_case(arena, name)))
            start->strange_option = word;
        else
            add_setting(arena, start, name, value);
    }
}

static bool read_start(Arena *arena, Packet packet, Start *start)
{
    for (const char *name; *(name = packet_text(&packet));) {
        const char *value = arena_copy(arena, packet_text(&packet));
        if (strcasecmp(name, "user") == 0)
            start->user = value;
        else if (strcasecmp(name, "database") == 0)
            start->database = *value ? value : NULL;
        else if (strcasecmp(name, "replication") == 0)
            start->replication = start->replication
                                     ?: strings_contain(NAMES("false", "off", "no", "0"), value)
                                        ? NULL
                                        : value;
        else if (strcasecmp(name, "options") == 0)
            read_options(arena, start, value);
        else if (strncasecmp(name, "_pq_.", 5) == 0)
            list_add(arena, &start->extensions, arena_copy(arena, name));
        else
            add_setting(arena, start, name, value);
    }
    start->database = start->database ?: start->user;
    return packet_is_done(&packet) && start->user && *start->user;
}

static bool refuse_start(PostgresSession *session, const Objection *objection)
{
    const char *target = objection->object ? arena_format(&session->scratch, "%s/%s",
                                                          session->target, objection->object)
                                           : session->target;
    record_refusal(session->connection, (Refusal){objection->operation, target, objection->message,
                                                  objection->hint, objection->line});
    return end_session(session, SQLSTATE_REFUSED, objection->message);
}

/* Several sources may lie in one database. */
static bool choose_routes(PostgresSession *session, const Start *start, Login *login)
{
    Connection *connection = session->connection;
    Arena *arena = &connection->arena;
    const Route *first = connection->routes.items;
    const char *allowed = "";
    session->target = arena_format(arena, "%s/%s", route_target(arena, first, &connection->peer),
                                   start->database);
    for_each(route, connection->routes) {
        const Service *service = &route->endpoint.service;
        allowed = arena_join(arena, allowed, ", or ",
                             arena_format(arena, "as %s to %s", service->user ?: "any user",
                                          service->database ?: "any database"));
        if (service->scheme != SCHEME_POSTGRES ||
            !equal(service->user ?: start->user, start->user) ||
            !equal(service->database ?: start->database, start->database))
            continue;
        session->terms.rules = session->terms.owner
                                   ? rules_merge(arena, session->terms.rules, &route->rules)
                                   : route->rules;
        session->terms.owner = session->terms.owner ?: route_owner(arena, route);
        login->password = login->password ?: route_password(connection->guard, route);
    }
    return session->terms.owner ||
           refuse_start(session,
                        &(Objection){.message = arena_format(arena,
                                                             "permission denied for this login: "
                                                             "this tool may connect %s",
                                                             allowed),
                                     arena_format(arena,
                                                  "it logged in as %s; add an endpoint with that "
                                                  "user and database to %s",
                                                  start->user, route_owner(arena, first)),
                                     OPERATION_READ,
                                     .line = first->endpoint.line});
}

static void note_setting(PostgresSession *session, const char *object)
{
    Guard *guard = session->connection->guard;
    const char *target = arena_format(&session->scratch, "%s/%s", session->target, object);
    RequestCounts *counts = record_form(guard, OPERATION_READ, object, NAMES(target));
    record_outcome(guard, counts, record_sent(guard, counts, 0), NULL, 0);
}

static bool judge_start(PostgresSession *session, const Start *start)
{
    if (start->replication)
        return refuse_start(session,
                            &(Objection){.message = "permission denied for replication: this tool "
                                                    "may send SQL on a plain connection",
                                         "no grant can allow this: replication gives every table",
                                         OPERATION_READ,
                                         "replication"});
    if (start->strange_option)
        return refuse_start(
            session,
            &(Objection){
                .message = "permission denied for these options: give only settings, each as -c "
                           "NAME=VALUE",
                "no grant can allow this: of the server's switches, only -c NAME=VALUE passes",
                OPERATION_WRITE,
                "options"});
    for_each(setting, start->settings) {
        Judgement judgement =
            sql_judge_setting(&session->scratch, &session->terms, setting->name, setting->value);
        if (judgement.objection.sqlstate)
            return refuse_start(session, &judgement.objection);
        for_each(object, judgement.objects) /* for `reach learn` */
            note_setting(session, *object);
        session->has_own_path |= equal(setting->name, "search_path");
    }
    return true;
}

const char *application_name(PostgresSession *session, const char *own)
{
    char *name = arena_slice(&session->scratch, own, strnlen(own, LONGEST_APPLICATION));
    for (char *at = name; *at; at++)
        if (!isascii((unsigned char)*at) || !isprint((unsigned char)*at) || strchr("'\\", *at))
            *at = '?';
    return arena_join(&session->scratch, name, " ", session->connection->guard->plan->id);
}

static void put_parameter(Channel *server, const char *name, const char *value)
{
    put_text(server, name);
    put_text(server, value);
}

static void put_start(PostgresSession *session, const Start *start)
{
    Channel *server = session->server;
    size_t begun = put_begin(server, 0);
    put_number(server, PROTOCOL_3, 4);
    put_parameter(server, "user", start->user);
    put_parameter(server, "database", start->database);
    for_each(setting, start->settings)
        put_parameter(server, setting->name, setting->value);
    snprintf(session->application, NAME_SIZE, "%s",
             application_name(session, start->application ?: ""));
    put_parameter(server, "application_name", session->application);
    if (session->terms.level == LEVEL_READ)
        put_parameter(server, "default_transaction_read_only", "on");
    put_text(server, "");
    put_end(server, begun);
}

bool start_session(PostgresSession *session, Packet parameters, Login *login)
{
    uint32_t version = packet_number(&parameters, 4);
    Start start = {0};
    if (version >> 16 != PROTOCOL_3 >> 16 ||
        !read_start(&session->connection->arena, parameters, &start))
        return end_session(session, "08P01",
                           "this is no start of PostgreSQL's protocol 3 with a user's name");
    *login = (Login){start.user};
    if (!choose_routes(session, &start, login) || !judge_start(session, &start))
        return false;
    if (version != PROTOCOL_3 || start.extensions.count) {
        size_t begun = put_begin(session->tool, 'v');
        put_number(session->tool, PROTOCOL_3, 4);
        put_number(session->tool, (uint32_t)start.extensions.count, 4);
        for_each(extension, start.extensions)
            put_text(session->tool, *extension);
        put_end(session->tool, begun);
    }
    put_start(session, &start);
    return true;
}
