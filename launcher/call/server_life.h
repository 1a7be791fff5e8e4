/* The life of an MCP server's process, from its start to its end. It is on record as a call of its
 * own, named server:NAME, which has all that the server tries at its start and between calls. */
#pragma once

#include "call/conversation.h"

typedef struct {
    Call call;
    Result result;
    Request request;
    Conversation conversation;
    json_t *tools; /* as the server lists them, by name; each as the lock would have it */
    Error failure;
    bool has_listed; /* one with only resources or prompts never does */
    uint64_t listed_us;
} ServerLife;

/* Under the plan of the call's tool, and with its secrets. The call outlasts the life. False where
 * the server does not come up; then it has ended, and `failure` says why. */
bool life_begin(ServerLife *life, const Call *first);
/* Asks for its tools again. */
bool life_list_tools(ServerLife *life);
/* Ends it, unless it has ended, and records that. `why` finishes "The server was ended, since". */
void life_end(ServerLife *life, const char *why);
void life_free(ServerLife *life);

/* For a sandbox that has ended: "exited with the status 3". */
const char *server_ending(Arena *arena, const Conversation *conversation, bool has_exited);
