#include "guard/guard.h"

#include <openssl/crypto.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/text.h"
#include "guard/arguments/arguments.h"
#include "guard/connection/records.h"
#include "guard/connection/tls.h"
#include "guard/postgres/postgres.h"
#include "guard/redis/redis.h"
#include "policy/gates/sql_reader.h"
#include "policy/plan/encoding.h"
#include "sandbox/setup/filter.h"
#include "sandbox/setup/guard.h"

extern const char PROTOCOL_BUILD[];

#define STACK_BYTES (8 * MIB)
#define MOST_MEMORY (2 * GIB) /* half of it for the stacks, which stay nearly untouched */

enum {
    MOST_CONNECTIONS = 128
};

/* The threads that serve a connection. */
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    size_t count;
} Threads;

static Threads threads = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static size_t count_threads(int change)
{
    SCOPED_LOCK(&threads.lock);
    pthread_cond_signal(&threads.has_changed);
    return threads.count += (size_t)change;
}

static void await_threads(void)
{
    uint64_t end_us = monotonic_us() + GUARD_GRACE_MS * UINT64_C(1000);
    struct timespec end = {(time_t)(end_us / 1000000), (long)(end_us % 1000000 * 1000)};
    SCOPED_LOCK(&threads.lock);
    while (threads.count &&
           pthread_cond_clockwait(&threads.has_changed, &threads.lock, CLOCK_MONOTONIC, &end) == 0)
        continue;
}

static void pass_unread(Connection *connection)
{
    Channel *tool = &connection->tool;
    Channel *server = &connection->server;
    for (bool goes_on = true; goes_on; goes_on = connection_wait(connection, !tool->has_ended)) {
        channel_pass(tool, server, channel_size(tool));
        channel_pass(server, tool, channel_size(server));
        channel_write(server);
        if (tool->has_ended && !channel_backlog(server))
            shutdown(server->fd, SHUT_WR);
    }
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
    list_add(&connection->arena, &connection->routes, route);
}

static void *serve_connection(void *argument)
{
    Connection *connection = argument;
    if (!connection->routes.count)
        recognize(connection);
    Scheme scheme = connection->routes.items[0].endpoint.service.scheme;
    if (scheme == SCHEME_POSTGRES)
        postgres_serve(connection);
    else if (scheme == SCHEME_REDIS)
        redis_serve(connection);
    else if (connection->guard->plan->opens_network)
        pass_unread(connection);
    connection_close(connection);
    free(connection);
    count_threads(-1);
    return NULL;
}

static bool start_thread(void *(*work)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    bool has_begun = pthread_create(&thread, &attributes, work, argument) == 0;
    pthread_attr_destroy(&attributes);
    return has_begun;
}

static void take_connection(Guard *guard, Message *message)
{
    const AttemptFacts *facts = &message->attempt;
    Connection *connection = allocate(sizeof *connection);
    Peer peer = {facts->protocol, facts->address, facts->port,
                 message_text(message, ATTEMPT_PEER_PATH)};
    connection_open(connection, guard, message_take_fd(message, 0), message_take_fd(message, 1),
                    &peer);
    connection->pid = facts->pid;
    connection->exe = arena_copy(&connection->arena, message_text(message, ATTEMPT_EXE));
    if (count_threads(1) <= MOST_CONNECTIONS && start_thread(serve_connection, connection))
        return;
    record_refusal(connection,
                   (Refusal){OPERATION_CONNECT, peer_text(&connection->arena, &peer),
                             .hint = "the guard serves 128 connections at once; close those that "
                                     "are done, or make the pool smaller"});
    connection_close(connection);
    free(connection);
    count_threads(-1);
}

/* The supervisor stops sending once the tool has gone. */
static void serve(Guard *guard)
{
    for (;;) {
        struct pollfd events[] = {{GUARD_SUPERVISOR_FD, POLLIN}, {GUARD_LAUNCHER_FD, POLLRDHUP}};
        if ((poll(events, COUNT(events), -1) < 0 && errno != EINTR) || events[1].revents)
            return;
        SCOPED(message_free) Message message = {0};
        if (events[0].revents && !guard_receive(guard, GUARD_SUPERVISOR_FD, &message))
            break;
        if (message.kind == MESSAGE_CONNECTION && message.fd_count == 2)
            take_connection(guard, &message);
    }
    await_threads();
    records_finish(guard);
    shutdown(GUARD_SUPERVISOR_FD, SHUT_RDWR);
}

static bool confine(Error *error)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
#ifndef SANITIZED /* whose shadow memory counts too */
    setrlimit(RLIMIT_DATA, &(struct rlimit){MOST_MEMORY, MOST_MEMORY});
#endif
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    return filter_confine_self(&GUARD_FILTER, error);
}

/* Both messages stay, since the guard points into them. */
static bool prepare(Guard *guard, Plan *plan, Error *error)
{
    static Message from_supervisor, from_launcher;
    if (!message_receive(GUARD_SUPERVISOR_FD, &from_supervisor) ||
        !plan_decode(&from_supervisor.arena, from_supervisor.data, plan))
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "requests: the guard was sent a plan that is not whole; report this as a bug");
    if (plan_needs_authority(plan)) {
        Bytes certificate = tls_authority(guard, &from_supervisor.arena);
        if (!certificate.size)
            return fail(error, REASON_PROTECTION_UNAVAILABLE,
                        "requests: OpenSSL cannot make the guard's certificate; install libssl3 "
                        "again");
        message_send(GUARD_SUPERVISOR_FD, &(Message){MESSAGE_DONE, .data = certificate});
    }
    if (!message_receive(GUARD_LAUNCHER_FD, &from_launcher))
        return false;
    guard->logins = from_launcher.texts;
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
    if (!arguments_prepare(&task, GUARD_LAUNCHER_FD, error) || !confine(error))
        return;
    if (start_thread(answer_question, &task))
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
    json_setup();
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, NULL);
    json_object_seed(0); /* while it can still read /dev/urandom */
    bool is_same_build = check_build(build, error);
    if (is_same_build && checks_arguments)
        check_arguments(error);
    else if (is_same_build && confine(error) && prepare(&guard, &plan, error))
        outcome.kind = MESSAGE_STARTED;
    message_send(GUARD_LAUNCHER_FD, &outcome);
    if (outcome.kind == MESSAGE_STARTED)
        serve(&guard);
    _exit(0);
}
