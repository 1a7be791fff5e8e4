/* What the MCP server's files share. Each calls only those that come after it here. */
#pragma once

#include "output/mcp_result.h"
#include "server/mcp/message.h"
#include "server/mcp/settings.h"
#include "server/mcp/stdio.h"
#include "server/protocol/exchange.h"
#include "server/workers/worker.h"

#define META "io.modelcontextprotocol/"

typedef enum {
    TASK_QUEUED,
    TASK_RUNNING,
    TASK_ASKING, /* the client's user, in a request of the server's */
    TASK_OVER,
} TaskState;

/* What the client has been told of a call. */
typedef struct {
    json_t *token; /* NULL where it has not asked */
    uint64_t due_ms;
    bool has_begun;
    double value;
    double total;
} TaskProgress;

/* A request that takes a worker. */
typedef struct Task {
    struct Task *next; /* which came later */
    Arena arena;
    json_t *id;     /* NULL where no request waits for its answer */
    bool is_modern; /* of revision 2026-07-28, which has no handshake */
    TaskState state;
    bool has_waited; /* for a person */
    ClientRequest request;
    const char *cursor; /* of a list's page, or NULL */
    WorkerOptions options;
    Exchange exchange;
    uint64_t question_number;
    TaskProgress progress;
    bool can_sample;
    bool can_elicit;
    const char
        *relayed; /* the ID or the state of a server's request that the client has yet to answer */
} Task;

typedef struct {
    McpSettings settings;
    Stdio stdio;
    Task *tasks;
    bool is_initialized;
    json_t *capabilities; /* as the handshake gave them */
    uint64_t questions_asked;
    Digest listed;          /* the list as the client knows it */
    uint64_t next_check_ms; /* of that list; or 0 */
    bool tells_unasked;     /* of a change, as the revisions with a handshake do */
    json_t *listeners;      /* the IDs of the subscriptions to changes */
    Digest key;             /* signs the state that a client has to bring back */
} Mcp;

/* requests.c */
void take_line(Mcp *mcp, Bytes line, bool is_too_long);

/* tasks.c. The new task takes the arena. */
Task *task_add(Mcp *mcp, Arena *arena, json_t *id, bool is_modern);
Task *task_with_id(const Mcp *mcp, const json_t *id);
void task_start(Mcp *mcp, Task *task);
void task_advance(Mcp *mcp, Task *task);
/* Answers with what its exchange has brought. */
void task_answer(Mcp *mcp, Task *task);
/* Kills its tool, and answers nothing. */
void task_cancel(Mcp *mcp, Task *task);
void tasks_sweep(Mcp *mcp);

/* progress.c. `token` may be NULL. */
void task_progress_begin(Task *task, json_t *token);
void task_progress_pass_on(Mcp *mcp, Task *task, const json_t *event);
/* Returns the milliseconds until more is due, or -1. */
int task_progress_send_due(Mcp *mcp);

/* list.c */
ClientRequest list_request(const Mcp *mcp);
void list_answer(Mcp *mcp, const Task *task);
/* Opens a subscription. Returns NULL, or the error to answer with. */
json_t *list_listen(Mcp *mcp, json_t *id, const json_t *filter);
void list_forget_listener(Mcp *mcp, const json_t *id);
void list_check_soon(Mcp *mcp);

/* asks.c */
void asks_pass_on(Mcp *mcp, Task *task);
void asks_take_response(Mcp *mcp, const RpcMessage *response);
/* For a call that is made again. Returns the task that has waited for it, or NULL. */
Task *asks_resume(Mcp *mcp, const RpcMessage *call);
void asks_withdraw(Mcp *mcp, Task *task);

/* elicit.c */
bool can_elicit(const json_t *capabilities);
void elicit_ask(Mcp *mcp, Task *task, const json_t *question);
/* From a request that is made again. False where its state is not this server's. */
bool elicit_resume(const Mcp *mcp, Task *task, const json_t *params);
void elicit_take_response(Mcp *mcp, const RpcMessage *response);
void elicit_withdraw(Mcp *mcp, const Task *task);

/* replies.c. Each takes its JSON, but for the ID. */
void send_message(Mcp *mcp, json_t *fields);
void send_error(Mcp *mcp, const json_t *id, json_t *error);
/* The result has `fields`, and the members of `object`, which is one line of JSON, or NULL. */
void send_result(Mcp *mcp, const json_t *id, bool is_modern, json_t *fields, const Buffer *object);
json_t *server_info(void);
/* For a result that may be out of date at once, and is for this caller alone. */
json_t *never_cached(void);
