#include "guard/http/answers.h"

#include <http_parser.h>

#include "base/url_path.h"
#include "policy/manifest/headers.h"

enum {
    GRPC_PERMISSION_DENIED = 7,
    GRPC_UNAVAILABLE = 14,
};

void answer_with(Exchange *exchange, unsigned status, const char *text)
{
    Arena *arena = &exchange->arena;
    Flow *reply = &exchange->reply;
    buffer_free(&reply->body);
    *reply = (Flow){.is_ready = true, .has_ended = true};
    fields_set(arena, &reply->fields, GUARD_HEADER, exchange->request.is_ready ? "sent" : "unsent");
    exchange->state = EXCHANGE_ANSWERED;
    exchange->status = status;
    exchange->reason = http_status_str((enum http_status)status);
    exchange->owes_continue = false;
    text = printable(arena, text);
    fields_set(arena, &reply->fields, "X-Reach-Id",
               arena_copy(arena, guard_trace(guard_of(exchange)).id.text));
    if (is_grpc(exchange->request.fields)) { /* whose clients show no body */
        int code = status == HTTP_STATUS_BAD_GATEWAY ? GRPC_UNAVAILABLE : GRPC_PERMISSION_DENIED;
        exchange->status = HTTP_STATUS_OK;
        fields_set(arena, &reply->fields, "Content-Type", "application/grpc");
        fields_set(arena, &reply->fields, "grpc-status", arena_format(arena, "%d", code));
        fields_set(arena, &reply->fields, "grpc-message",
                   url_escape(arena, arena_format(arena, "%.1000s", text)));
        return;
    }
    fields_set(arena, &reply->fields, "Content-Type", "text/plain; charset=utf-8");
    reply->length = strlen(text) + 1;
    reply->has_body = !equal(exchange->method ?: "", "HEAD");
    if (reply->has_body)
        buffer_add_text(&reply->body, arena_format(arena, "%s\n", text));
}

void answer_refusal(Exchange *exchange, unsigned status, Refusal refusal, const char *why,
                    const char *allowed)
{
    Arena *arena = &exchange->arena;
    Connection *connection = exchange->upstream->connection;
    refusal.target = exchange->url ? arena_format(arena, "%s %s", exchange->method, exchange->url)
                                   : peer_text(arena, &connection->peer);
    refusal.operation = exchange->url ? refusal.operation : OPERATION_CONNECT;
    refusal.message =
        arena_format(arena, "Reach refused %s%.300s: %s.%s%s", exchange->url ? "" : "a request to ",
                     refusal.target, why, allowed ? " " : "", allowed ?: "");
    record_refusal(connection, refusal);
    exchange->upstream->has_request = true;
    answer_with(exchange, status, refusal.message);
}

void answer_malformed(Exchange *exchange, unsigned status, const char *why)
{
    const char *hint = arena_format(&exchange->arena, "no grant can allow this: %s", why);
    answer_refusal(exchange, status, (Refusal){OPERATION_WRITE, .hint = hint}, why, NULL);
    exchange->ends_connection = true;
}

void answer_failure(Exchange *exchange, const char *error, const char *why)
{
    if (exchange->counts)
        record_status(guard_of(exchange), exchange->counts, exchange->sent_us, error, 0);
    exchange->counts = NULL;
    answer_with(exchange, HTTP_STATUS_BAD_GATEWAY,
                arena_format(&exchange->arena, "Reach's guard has no reply to %s %.300s: %s.",
                             exchange->method, exchange->url, why));
}
