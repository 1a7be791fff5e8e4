#include "guard/guard.h"

#include <openssl/crypto.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/text.h"
#include "base/threads.h"
#include "guard/arguments/arguments.h"
#include "guard/connection/authority.h"
#include "guard/connection/certificates.h"
#include "guard/connection/records.h"
#include "guard/connection/unread.h"
#include "guard/dialer/link.h"
#include "guard/http/http.h"
#include "guard/http/http1.h"
#include "guard/postgres/postgres.h"
#include "guard/redis/redis.h"
#include "policy/gates/sql_reader.h"
#include "policy/plan/encoding.h"
#include "sandbox/setup/filter.h"
#include "sandbox/setup/guard.h"

extern const char PROTOCOL_BUILD[];

#define MOST_MEMORY (3 * GIB) /* half of it for the stacks, which stay nearly untouched */

/* SQL nests deeply, and the other protocols come in far more connections. */
typedef struct {
    size_t stack_bytes;
    size_t most;
    size_t count;
} Pool;

static Pool databases = {8 * MIB, 128};
static Pool sites = {512 * KIB, 1024};

/* The threads that serve a connection. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
} threads = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static size_t count_threads(Pool *pool, int change)
{
    SCOPED_LOCK(&threads.lock);
    pthread_cond_signal(&threads.has_changed);
    return pool->count += (size_t)change;
}

/* Returns whether all have ended within the grace. */
static bool await_threads(void)
{
    uint64_t end_us = monotonic_us() + GUARD_GRACE_MS * UINT64_C(1000);
    struct timespec end = {(time_t)(end_us / 1000000), (long)(end_us % 1000000 * 1000)};
    SCOPED_LOCK(&threads.lock);
    while (databases.count + sites.count &&
           pthread_cond_clockwait(&threads.has_changed, &threads.lock, CLOCK_MONOTONIC, &end) == 0)
        continue;
    return !(databases.count + sites.count);
}

/* A database's rules hold for its address, whatever else is declared there. */
static void keep_databases(Connection *connection)
{
    Routes kept = {0};
    for_each(route, connection->routes)
        if (service_is_database(&route->endpoint.service))
            list_add(&connection->arena, &kept, *route);
    if (kept.count)
        connection->routes = kept;
}

/* For `reach learn`, which has no endpoint to go by. Either client speaks first. */
static void recognize(Connection *connection)
{
    Channel *tool = &connection->tool;
    while (!channel_size(tool) && !channel_size(&connection->server) &&
           connection_wait(connection, true))
        continue;
    Bytes start = {channel_data(tool), channel_size(tool)};
    Route route = {.endpoint.service.scheme = postgres_begins_with(start) ? SCHEME_POSTGRES
                                              : redis_begins_with(start)  ? SCHEME_REDIS
                                                                          : SCHEME_NONE};
    if (route.endpoint.service.scheme)
        list_add(&connection->arena, &connection->routes, route);
}

static Scheme scheme_of(const Connection *connection)
{
    return connection->routes.count ? connection->routes.items[0].endpoint.service.scheme
                                    : SCHEME_NONE;
}

static Pool *pool_of(const Connection *connection)
{
    Scheme scheme = scheme_of(connection);
    return connection->routes.count && (!scheme || scheme == SCHEME_HTTP) ? &sites : &databases;
}

static void end_connection(Connection *connection, Pool *pool)
{
    connection_close(connection);
    free(connection);
    count_threads(pool, -1);
}

static void *serve_connection(void *argument)
{
    Connection *connection = argument;
    Pool *pool = pool_of(connection);
    if (!connection->routes.count)
        recognize(connection);
    if (scheme_of(connection) == SCHEME_POSTGRES)
        postgres_serve(connection);
    else if (scheme_of(connection) == SCHEME_REDIS)
        redis_serve(connection);
    else
        http_serve(connection);
    end_connection(connection, pool);
    return NULL;
}

static void take_connection(Guard *guard, Message *message)
{
    const AttemptFacts *facts = &message->attempt;
    Connection *connection = allocate(sizeof *connection);
    Arena *arena = &connection->arena;
    Peer peer = {facts->protocol, facts->address, facts->port,
                 message_text(message, ATTEMPT_PEER_PATH)};
    connection_open(connection, guard, message_take_fd(message, 0), message_take_fd(message, 1),
                    &peer);
    connection->pid = facts->pid;
    connection->exe = arena_copy(arena, message_text(message, ATTEMPT_EXE));
    keep_databases(connection);
    Pool *pool = pool_of(connection);
    if (count_threads(pool, 1) <= pool->most &&
        thread_start(serve_connection, connection, pool->stack_bytes))
        return;
    record_refusal(connection,
                   (Refusal){OPERATION_CONNECT, peer_text(arena, &peer),
                             .hint = arena_format(arena,
                                                  "the guard serves %zu connections at once; close "
                                                  "those that are done, or make the pool smaller",
                                                  pool->most)});
    end_connection(connection, pool);
}

/* The supervisor stops sending once the tool has gone. */
static void serve(Guard *guard)
{
    bool is_patient = false;
    for (;;) {
        struct pollfd events[] = {{GUARD_SUPERVISOR_FD, POLLIN}, {GUARD_LAUNCHER_FD, POLLRDHUP}};
        if ((poll(events, COUNT(events), -1) < 0 && errno != EINTR) || events[1].revents)
            return;
        SCOPED(message_free) Message message = {0};
        if (events[0].revents && !guard_receive(guard, GUARD_SUPERVISOR_FD, &message))
            break;
        if (message.kind == MESSAGE_CONNECTION && message.fd_count)
            take_connection(guard, &message);
        is_patient |= message.kind == MESSAGE_EXITED;
        if (message.kind == MESSAGE_TURN && message_text(&message, 0))
            records_turn(guard, message_text(&message, 0), message_text(&message, 1));
    }
    while (!await_threads() && is_patient && guard_is_uploading(guard))
        continue;
    records_finish(guard);
    shutdown(GUARD_SUPERVISOR_FD, SHUT_RDWR);
}

static void set_limits(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
#ifndef SANITIZED /* whose shadow memory counts too */
    setrlimit(RLIMIT_DATA, &(struct rlimit){MOST_MEMORY, MOST_MEMORY});
#endif
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

static bool send_authority(Guard *guard, bool with_key_store, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(buffer_free) Buffer key_store = {0};
    Bytes certificate = authority_certificate(guard, &arena);
    if (!certificate.size)
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "requests: OpenSSL cannot make the guard's certificate; install libssl3 again");
    if (with_key_store)
        certificates_for_java(guard, certificate, &key_store);
    message_send(GUARD_SUPERVISOR_FD,
                 &(Message){MESSAGE_DONE, .data = {key_store.data, key_store.size},
                            .texts = TEXTS(certificate.data)});
    return true;
}

/* Both messages stay, since the guard points into them. */
static bool prepare(Guard *guard, Plan *plan, Error *error)
{
    static Message from_supervisor, from_launcher;
    if (!message_receive(GUARD_SUPERVISOR_FD, &from_supervisor) ||
        !plan_decode(&from_supervisor.arena, from_supervisor.data, plan))
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "requests: the guard was sent a plan that is not whole; report this as a bug");
    if (!dialer_open(guard, error) || !filter_confine_self(&GUARD_FILTER, error) ||
        (plan_needs_authority(plan) && !send_authority(guard, from_supervisor.number, error)) ||
        !message_receive(GUARD_LAUNCHER_FD, &from_launcher) ||
        from_launcher.texts.count < SECRETS_LOGINS)
        return false;
    guard->proxy_login = message_text(&from_launcher, SECRETS_PROXY_LOGIN);
    guard_set_trace(guard, plan->id, message_text(&from_launcher, SECRETS_TRACEPARENT));
    guard->logins = (Strings){from_launcher.texts.items + SECRETS_LOGINS,
                              from_launcher.texts.count - SECRETS_LOGINS};
    guard->keeps_values = from_launcher.number;
    return true;
}

static bool check_build(const char *build, Error *error)
{
    return equal(build, PROTOCOL_BUILD) ||
           fail(error, REASON_PROTECTION_UNAVAILABLE,
                "requests: reach-guard is of another version than the program that started it; "
                "install all of Reach's programs again, and restart its servers");
}

static void *answer_question(void *task)
{
    arguments_answer(task, GUARD_LAUNCHER_FD);
    _exit(0);
}

/* Returns only where it has failed. The alarm ends it, whatever it is doing. */
static void check_arguments(Error *error)
{
    static SqlTask task;
    sigset_t time_up;
    sigemptyset(&time_up);
    sigaddset(&time_up, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &time_up, NULL);
    alarm(SQL_PATIENCE_S);
    if (!arguments_prepare(&task, GUARD_LAUNCHER_FD, error) ||
        !filter_confine_self(&GUARD_FILTER, error))
        return;
    if (thread_start(answer_question, &task, databases.stack_bytes))
        for (;;)
            poll(NULL, 0, -1);
    error_set(error, REASON_PROTECTION_UNAVAILABLE, 0,
              "requests: the guard cannot start a thread; raise the limit on processes or memory");
}

/* It ends with _exit, since its threads may still be at work. */
void guard_main(const char *build, bool checks_arguments)
{
    static Plan plan;
    static Guard guard = {&plan, GUARD_LAUNCHER_FD, .lock = PTHREAD_MUTEX_INITIALIZER};
    Message outcome = {MESSAGE_FAILED};
    Error *error = &outcome.error;
    set_limits();
    http1_setup();
    json_setup();
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, NULL);
    json_object_seed(0); /* while it can still read /dev/urandom */
    bool is_same_build = check_build(build, error);
    if (is_same_build && checks_arguments)
        check_arguments(error);
    else if (is_same_build && prepare(&guard, &plan, error))
        outcome.kind = MESSAGE_STARTED;
    message_send(GUARD_LAUNCHER_FD, &outcome);
    if (outcome.kind == MESSAGE_STARTED)
        serve(&guard);
    _exit(0);
}
