#include "call/resident.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/process.h"
#include "call/server_life.h"
#include "policy/manifest/lock.h"

enum {
    REQUEST_MS = 5000, /* for a call that has connected to say what it wants */
    FRESH_LIST_US = 1000000,
};

typedef struct {
    ServerLife life;
    int listener;
    int folder;
    const char *name;
    uint64_t calls;
    uint64_t used_us;
} Resident;

static json_t *facts_for(const Resident *resident, const char *tool)
{
    const ServerLife *life = &resident->life;
    const json_t *entry = json_object_get(life->tools, tool);
    return json_pack("{ss ss so sb sb sb sI ss*}", "reach_id", life->result.id.text, "enforcer",
                     life->result.enforcer, "protections",
                     protections_json(&life->result.protections), "modern",
                     life->conversation.is_modern, "started", !resident->calls, "guarded",
                     life->call.guard.socket >= 0, "violations",
                     (json_int_t)life->result.events.of[EVENT_VIOLATION].count, "digest",
                     entry ? lock_digest(entry).hex : NULL);
}

static bool hand_over(Resident *resident, int borrower, const char *tool)
{
    const Call *call = &resident->life.call;
    Conversation *conversation = &resident->life.conversation;
    SCOPED_JSON json_t *facts = facts_for(resident, tool);
    SCOPED_MEMORY char *text = json_line(facts);
    const int *pipes = conversation->pipes;
    Message loan = {MESSAGE_STARTED, .data = {text, strlen(text)},
                    .texts = TEXTS(buffer_text(&conversation->received) + conversation->used,
                                   buffer_text(&conversation->unsent)),
                    .fds = {pipes[0], pipes[1], pipes[2], call->sandbox.socket},
                    .fd_count = LENT_GUARD};
    message_add_fd(&loan, call->guard.socket);
    return message_send(borrower, &loan);
}

/* Its socket's time says whose turn it is to make room. */
static void note_use(Resident *resident)
{
    resident->used_us = monotonic_us();
    utimensat(resident->folder, resident->name, NULL, 0);
}

/* Nobody knows what a call that was killed has left half done, so the server ends with it. */
static void take_back(Resident *resident, int borrower)
{
    Conversation *conversation = &resident->life.conversation;
    Follower *follower = &resident->life.call.follower;
    SCOPED(message_free) Message back;
    if (!message_receive(borrower, &back))
        back.kind = MESSAGE_FAILED;
    if (back.kind == MESSAGE_ENDED) {
        follower->summary = back.summary;
        follower->is_over = true;
    } else if (back.kind != MESSAGE_DONE) {
        conversation->fault = "a call of it was killed";
    }
    conversation->has_changed |= back.number != 0;
    conversation->used = conversation->searched = conversation->heard_bytes = 0;
    buffer_cut(&conversation->received, 0);
    buffer_cut(&conversation->unsent, 0);
    buffer_add_text(&conversation->received, message_text(&back, 0) ?: "");
    buffer_add_text(&conversation->unsent, message_text(&back, 1) ?: "");
    resident->calls++;
    note_use(resident);
}

/* Returns NULL, or why the server is to end. A call that gets no answer finds another. */
static const char *lend(Resident *resident)
{
    ServerLife *life = &resident->life;
    Conversation *conversation = &life->conversation;
    SCOPED_FD int borrower = accept4(resident->listener, NULL, NULL, SOCK_CLOEXEC);
    SCOPED(message_free) Message request = {0};
    struct pollfd caller = {borrower, POLLIN | POLLRDHUP};
    if (borrower < 0 || poll(&caller, 1, REQUEST_MS) <= 0 || !message_receive(borrower, &request))
        return NULL;
    if (request.kind == MESSAGE_KILL)
        return "another needed its place";
    if (request.kind != MESSAGE_TURN || !message_text(&request, 2) || (caller.revents & POLLRDHUP))
        return NULL;
    if (life->failure.reason) {
        message_send(borrower, &(Message){MESSAGE_FAILED, .error = life->failure});
        return "it has failed";
    }
    const char *id = message_text(&request, 0);
    const char *traceparent = message_text(&request, 1);
    note_use(resident);
    /* A remote server cannot tell of a change. Asking also finds an expired session in time. */
    conversation->has_changed |=
        conversation->server->url.text && monotonic_us() > life->listed_us + FRESH_LIST_US;
    if (!conversation_turn(conversation, id, traceparent) ||
        (conversation->has_changed &&
         !(life_list_tools(life) && conversation_turn(conversation, id, traceparent))))
        return "it has failed";
    if (!hand_over(resident, borrower, message_text(&request, 2)))
        return "a call of it was killed";
    take_back(resident, borrower);
    return conversation->fault;
}

static const char *serve(Resident *resident)
{
    Conversation *conversation = &resident->life.conversation;
    const char *why = NULL;
    note_use(resident);
    while (!why) {
        struct pollfd others[] = {{resident->listener, POLLIN},
                                  {resident->life.call.host->residents->lifeline, POLLIN}};
        uint64_t idle_ms = resident->calls ? conversation->server->idle_timeout.value : REQUEST_MS;
        switch (conversation_wait(conversation, others, COUNT(others),
                                  resident->used_us + idle_ms * 1000)) {
        case HEARD_OTHER:
            why = others[1].revents ? "Reach was ending" : lend(resident);
            break;
        case HEARD_NOTHING:
            return "it was idle";
        default:
            return arena_format(&resident->life.result.arena, "it %s",
                                conversation->fault ?: "ended");
        }
    }
    return why;
}

/* The caller's streams must close when its own call ends. Signals stay blocked. */
static void detach(const Call *first, int listener, int folder)
{
    const int kept[] = {listener, folder, first->host->residents->lifeline,
                        first->sandbox.monitor->socket};
    close_all_but(STDERR_FILENO + 1, kept, COUNT(kept));
    SCOPED_FD int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        dup2(nothing, stream);
    flock(folder, LOCK_UN); /* or it would keep the lock of a call that is killed just now */
    setsid();
    prctl(PR_SET_NAME, "resident");
}

void resident_main(const Call *first, int listener, int folder, const char *name)
{
    static Resident resident;
    resident = (Resident){.listener = listener, .folder = folder, .name = name};
    detach(first, listener, folder);
    const char *why = life_begin(&resident.life, first) ? serve(&resident) : NULL;
    unlinkat(folder, name, 0);
    if (why)
        close_fd(&resident.listener);
    life_end(&resident.life, why);
    while (!why && poll(&(struct pollfd){listener, POLLIN}, 1, 0) > 0) /* each gets the reason */
        lend(&resident);
    close_fd(&resident.listener);
    life_free(&resident.life);
    _exit(0);
}
