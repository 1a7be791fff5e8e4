/* The line to a running MCP server and to its sandbox. One process holds it at a time: the
 * resident, or the call that it has lent it to. Whatever the server tries meanwhile is on that
 * one's record. */
#pragma once

#include "call/guard.h"
#include "call/mcp/lines.h"

typedef struct {
    Call *call; /* with the sockets to the supervisor and the guard */
    const McpServer *server;
    AttemptLog log;
    GuardListener listener;
    int pipes[3]; /* to the server's standard streams */
    bool is_modern;
    bool has_changed; /* its list of tools, by its own word */

    Buffer unsent;
    Buffer received;
    size_t used;     /* of that, by lines that have been taken */
    size_t searched; /* for a line's end */
    Buffer errors;   /* the end of what it has logged */
    uint64_t heard_bytes;
    uint64_t most_bytes;
    bool bears_junk;     /* such as a banner */
    const char *awaited; /* the ID of a request, or NULL */
    ServerMessage reply;
    const char *fault;    /* what it has done, such as "has closed its output"; or NULL */
    bool is_remote_fault; /* the bridge has told of it, with its remedy */
    bool was_turned_away; /* so that the request has not run */
    bool has_flooded;
    uint64_t progress_us; /* when the last was passed on */
    uint64_t asked_us;    /* how long the client has taken over the server's requests */
} Conversation;

/* Takes the pipes. */
void conversation_open(Conversation *conversation, Call *call, const int pipes[3]);
void conversation_close(Conversation *conversation);

/* Takes `params`, which is an object. */
void conversation_ask(Conversation *conversation, ServerRequest request);
void conversation_tell(Conversation *conversation, const char *method, json_t *params);

typedef enum {
    HEARD_REPLY,
    HEARD_FAULT,
    HEARD_END,   /* of the sandbox, whose summary the call's follower has */
    HEARD_OTHER, /* one of the caller's own */
    HEARD_NOTHING,
} Heard;

enum {
    MOST_OTHERS = 2
};

/* Answers what the server asks meanwhile. The deadline is UINT64_MAX for none. */
Heard conversation_wait(Conversation *conversation, struct pollfd *others, size_t count,
                        uint64_t deadline_us);
/* Has all that the server has tried so far recorded, and gives what follows to the call with that
 * ID. A process that may write is frozen. False where the sandbox has ended, or passed a limit. */
bool conversation_turn(Conversation *conversation, const char *id, const char *traceparent);
void conversation_thaw(const Conversation *conversation);
/* Ends its input, gives it that long to exit, and then ends it. Returns whether it had exited. */
bool conversation_end(Conversation *conversation, unsigned patience_ms);

static inline bool conversation_is_over(const Conversation *conversation)
{
    return conversation->call->follower.is_over;
}
