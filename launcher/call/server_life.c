#include "call/server_life.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "base/version.h"
#include "call/admit.h"
#include "call/launch.h"
#include "call/recording.h"
#include "call/server_requests.h"
#include "output/outcome.h"
#include "policy/manifest/lock.h"
#include "sandbox/client/streams.h"
#include "sandbox/setup/filter.h"

#define LONGEST_LOG (1 * KIB)

enum {
    START_S = 60,
    MOST_PAGES = 1000,
    EXIT_MS = 300, /* for a server that is on its way out */
};

static const ReplyRoute NO_ROUTE = {.captures_output = true};

/* The modes let a server of another user open its streams again, as /dev/stdout. */
static bool open_pipes(Call *call, int own[3], Error *error)
{
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        int ends[2] = {-1, -1};
        bool is_made = pipe2(ends, O_CLOEXEC) == 0;
        call->streams[stream] = ends[stream != STDIN_FILENO];
        own[stream] = ends[stream == STDIN_FILENO];
        if (!is_made || fcntl(own[stream], F_SETFL, O_NONBLOCK) < 0 ||
            fchmod(own[stream], DEFFILEMODE) < 0)
            return fail(error, REASON_PROTECTION_UNAVAILABLE,
                        "cannot make the server's standard streams: %m; raise the limit on "
                        "descriptors");
    }
    return true;
}

const char *server_ending(Arena *arena, const Conversation *conversation, bool has_exited)
{
    const Summary *summary = &conversation->call->follower.summary;
    int status = summary->ending.wait_status;
    if (!has_exited && conversation->fault)
        return conversation->fault;
    return !summary->has_ending ? "was killed from outside"
           : WIFSIGNALED(status)
               ? arena_format(arena, "was killed by SIG%s", sigabbrev_np(WTERMSIG(status)) ?: "RT")
               : arena_format(arena, "exited with the status %d", WEXITSTATUS(status));
}

static const char *last_words(ServerLife *life)
{
    Arena *arena = &life->result.arena;
    const char *text =
        scrub_text(&life->call.secrets, arena, buffer_text(&life->conversation.errors));
    size_t length = strlen(text);
    while (length && strchr("\r\n", text[length - 1]))
        length--;
    size_t start = length > LONGEST_LOG ? length - LONGEST_LOG : 0;
    return view_line(&life->call.admission.tool->output.view) || !length
               ? ""
               : arena_format(arena, ". It logged: %.*s", (int)(length - start), text + start);
}

/* What it was refused is the likeliest cause. */
static bool give_up(ServerLife *life, const char *fault)
{
    Arena *arena = &life->result.arena;
    Conversation *conversation = &life->conversation;
    const Follower *follower = &life->call.follower;
    conversation->fault = conversation->fault ?: fault;
    const char *ending =
        server_ending(arena, conversation, conversation_end(conversation, fault ? 0 : EXIT_MS));
    const Event *first = life->result.events.of[EVENT_VIOLATION].items;
    if (follower->failure.reason) {
        life->failure = follower->failure;
        return false;
    }
    if (conversation->is_remote_fault && !first)
        return fail_at(&life->failure, REASON_SERVER_FAILED, conversation->server->url.line,
                       "the server %s %s%s", conversation->server->name.text, conversation->fault,
                       last_words(life));
    return fail_at(
        &life->failure, REASON_SERVER_FAILED, conversation->server->line,
        "the server %s %s before it had listed its tools; %s; `reach audit show %s` "
        "has what it tried%s",
        conversation->server->name.text, ending,
        first ? arena_format(arena, "it was refused %.200s: %.300s", first->target, first->hint)
              : "check its command",
        life->result.id.text, last_words(life));
}

/* The reply stays until the next request. NULL where there is none. */
static const json_t *ask(ServerLife *life, const char *method, json_t *params, uint64_t deadline_us)
{
    static unsigned asked;
    char id[32];
    Conversation *conversation = &life->conversation;
    snprintf(id, sizeof id, "reach-%u", ++asked);
    conversation_ask(conversation, (ServerRequest){id, method, params});
    struct pollfd reach = {life->call.host->residents->lifeline, POLLIN};
    Heard heard = conversation_wait(conversation, &reach, 1, deadline_us);
    conversation->awaited = NULL;
    if (heard != HEARD_REPLY)
        give_up(life, heard == HEARD_NOTHING ? "was silent for 60 s"
                      : heard == HEARD_OTHER ? "was ended with Reach"
                                             : NULL);
    return conversation->reply.whole;
}

static bool list_tools(ServerLife *life, uint64_t deadline_us)
{
    SCOPED_JSON json_t *cursor = NULL;
    size_t size = 0;
    json_object_clear(life->tools);
    life->conversation.has_changed = false;
    for (int pages = 0; pages < MOST_PAGES && size <= LARGEST_LOCK; pages++) {
        const json_t *reply =
            ask(life, "tools/list", json_pack("{sO*}", "cursor", cursor), deadline_us);
        const json_t *page = json_object_get(reply, "result");
        size += life->conversation.heard_bytes;
        life->conversation.has_changed |= !page && life->has_listed; /* it may be a passing fault */
        life->has_listed |= page != NULL;
        size_t index;
        json_t *tool;
        json_array_foreach(json_object_get(page, "tools"), index, tool) {
            const char *name = json_text_at(tool, "name");
            /* Of two with one name, the server could run either. */
            json_object_set_new(life->tools, name,
                                json_object_get(life->tools, name) ? json_null()
                                                                   : lock_entry_of(tool));
        }
        json_decref(cursor);
        cursor = json_incref(json_object_get(page, "nextCursor"));
        life->listed_us = monotonic_us();
        if (!json_string_length(cursor))
            return reply;
    }
    return give_up(life, "had over 1,000 pages or 16M");
}

bool life_list_tools(ServerLife *life)
{
    conversation_thaw(&life->conversation);
    return list_tools(life, monotonic_us() + START_S * UINT64_C(1000000));
}

/* One that refuses the handshake is taken to be of the revision that has none. */
static bool greet(ServerLife *life)
{
    Conversation *conversation = &life->conversation;
    uint64_t deadline_us = monotonic_us() + START_S * UINT64_C(1000000);
    const json_t *reply =
        ask(life, "initialize",
            json_pack("{ss so s{ss ss}}", "protocolVersion", MCP_HANDSHAKE_VERSION, "capabilities",
                      server_capabilities(conversation->server), "clientInfo", "name", "reach",
                      "version", REACH_VERSION),
            deadline_us);
    if (!reply)
        return false;
    conversation->is_modern = !json_object_get(reply, "result");
    if (!conversation->is_modern)
        conversation_tell(conversation, "notifications/initialized", NULL);
    return list_tools(life, deadline_us) &&
           (!conversation->is_modern || json_object_get(conversation->reply.whole, "result") ||
            give_up(life, "refused both of MCP's ways to begin"));
}

static bool prepare(ServerLife *life, const Call *first, Error *error)
{
    Call *call = &life->call;
    Result *result = &life->result;
    const Admission *admitted = &first->admission;
    *life = (ServerLife){.request = {.is_trial = first->request->is_trial}, .tools = json_object()};
    *call = (Call){&life->request,
                   first->caller,
                   first->host,
                   &NO_ROUTE,
                   first->observer,
                   result,
                   .manifest = first->manifest,
                   .signals = first->signals,
                   .enforcer = first->host->enforcer,
                   .sandbox = {first->sandbox.monitor, -1},
                   .secrets = first->secrets,
                   .variables = first->variables,
                   .logins = first->logins,
                   .has_secrets = true};
    prepare_launch(call);
    bool has_id = result_begin(result, error);
    result->tool = life->request.tool =
        arena_format(&result->arena, "server:%s", admitted->tool->served.server.text);
    open_journal(call);
    call->admission =
        admission_begin((GateInput){&result->arena, &call->manifest, NULL, &life->request,
                                    first->caller, first->host->sidecar, result->id.text});
    call->admission.tool = admitted->tool;
    call->admission.who.names = admitted->who.names;
    call->admission.who.names.request_id = call->admission.who.names.chain_id = NULL;
    call->admission.scope.withheld = admitted->scope.withheld;
    call->admission.arguments.exact = json_object();
    call->admission.redaction.scrubber = call->admission.redaction.unrecorded = call->secrets;
    return has_id && journal_works(call, error);
}

bool life_begin(ServerLife *life, const Call *first)
{
    Call *call = &life->call;
    Error *error = &life->failure;
    int pipes[3] = {-1, -1, -1};
    /* clang-format off */
    bool is_confined = prepare(life, first, error) &&
                       filter_check_not_nested(error) &&
                       make_plan(call, LAYOUT_NAMESPACES, error) &&
                       open_pipes(call, pipes, error) &&
                       launch_sandbox(call, 0, error);
    /* clang-format on */
    if (is_confined) /* a first try may have failed */
        *error = (Error){0};
    streams_close(call->streams);
    conversation_open(&life->conversation, call, pipes);
    life->conversation.bears_junk = true;
    call->follower.is_over = !is_confined;
    life->result.has_executed =
        is_confined && message_send(call->sandbox.socket, &(Message){MESSAGE_GO});
    if (!is_confined || !greet(life))
        return false;
    conversation_turn(&life->conversation, life->result.id.text, NULL); /* its call may be gone */
    return true;
}

/* An end that Reach has asked for is no failure of the server's. */
void life_end(ServerLife *life, const char *why)
{
    Call *call = &life->call;
    Result *result = &life->result;
    bool was_running = !conversation_is_over(&life->conversation);
    if (was_running)
        conversation_end(&life->conversation, tool_is_harmless(call->admission.tool) ? EXIT_MS : 0);
    const Summary *summary = &call->follower.summary;
    result->has_ending = summary->has_ending;
    result->ending = summary->ending;
    if (was_running && WIFSIGNALED(result->ending.wait_status))
        result->ending.wait_status = 0;
    call->plan.declared.name = result->tool;
    if (result->has_executed)
        outcome_decide(result, &call->plan.declared, &call->plan.limits,
                       &call->admission.tool->output, summary->ending.limit ?: summary->limit);
    if (life->failure.reason && !result->outcome.reason)
        result->outcome = life->failure;
    else if (was_running)
        error_add(&result->outcome, "The server was ended, since %s", why);
    bool is_clean = tear_down(call);
    marker_release(&call->marker, record_the_end(call) && is_clean);
}

void life_free(ServerLife *life)
{
    Call *call = &life->call;
    conversation_close(&life->conversation);
    json_decref(life->tools);
    json_decref(call->guard.values);
    plan_free(&call->plan);
    admission_free(&call->admission);
    journal_close(&call->journal);
    sandbox_close(&call->sandbox, false);
    result_free(&life->result);
}
