#include "guard/http/steps.h"

#include <fnmatch.h>
#include <http_parser.h>

#include "guard/http/answers.h"
#include "guard/http/credentials.h"
#include "guard/http/judge.h"
#include "guard/http/normal_form.h"
#include "policy/manifest/headers.h"

#define LARGEST_HELD_BODY (4 * MIB)
#define MOST_HELD_BYTES (256 * MIB)
#define CHECKSUM_FIELDS                                                                            \
    "@(*md5|*digest|*crc64|x-amz-checksum-*|x-goog-hash|x-goog-stored-content-length)"

static Buffer *with_room(Flow *flow)
{
    if (flow->taken && flow->taken >= flow_size(flow)) {
        buffer_drop(&flow->body, flow->taken);
        flow->taken = 0;
    }
    return &flow->body;
}

/* The Reach ID is a UUID, and so has the size of a trace's ID. */
static const char *own_traceparent(Arena *arena, const char *id)
{
    char digits[64] = "";
    for (size_t count = 0; *id && count < 32; id++)
        if (*id != '-')
            digits[count++] = *id;
    return arena_format(arena, "00-%s-%s-01", digits, digits + 16);
}

static void add_trace(Exchange *exchange)
{
    Arena *arena = &exchange->arena;
    Fields *fields = &exchange->request.fields;
    Trace *trace = arena_alloc(arena, sizeof *trace);
    *trace = guard_trace(guard_of(exchange));
    fields_set(arena, fields, "X-Reach-Id", trace->id.text);
    if (!fields_find(*fields, "traceparent"))
        list_add(arena, fields,
                 (Field){"traceparent", *trace->traceparent
                                            ? trace->traceparent
                                            : own_traceparent(arena, trace->id.text)});
}

/* A part of a compressed body cannot be read by itself. */
static void ask_for_readable_reply(Exchange *exchange)
{
    Fields *fields = &exchange->request.fields;
    const char *accepted = fields_find(*fields, "accept-encoding");
    if (accepted)
        fields_set(&exchange->arena, fields, "Accept-Encoding",
                   value_lists(accepted, "gzip") && !fields_find(*fields, "range") ? "gzip"
                                                                                   : "identity");
    fields_remove(fields, "sec-websocket-extensions");
    if (fields_find(*fields, "grpc-accept-encoding"))
        fields_set(&exchange->arena, fields, "grpc-accept-encoding", "identity,deflate,gzip");
}

static void record_request(Exchange *exchange, const Judgement *judgement)
{
    Guard *guard = guard_of(exchange);
    const char *target = arena_format(&exchange->arena, "%s %s", exchange->method, exchange->url);
    exchange->upstream->has_request = true;
    exchange->counts =
        record_form(guard, judgement->verdict.operation, judgement->statement, TEXTS(target));
    if (record_wants_values(guard))
        record_values(guard, exchange->query
                                 ? arena_format(&exchange->arena, "%s?%s", target, exchange->query)
                                 : target);
    exchange->sent_us = record_sent(guard, exchange->counts, 0);
}

static void refuse(Exchange *exchange, const Judgement *judgement, const char *why,
                   const char *hint)
{
    const HttpVerdict *verdict = &judgement->verdict;
    answer_refusal(exchange, HTTP_STATUS_FORBIDDEN,
                   (Refusal){verdict->operation, .hint = hint, .line = verdict->line,
                             .statement = judgement->statement, .excuse = judgement->excuse},
                   why,
                   verdict->hint ? http_allowed_text(&exchange->arena, guard_of(exchange)->plan,
                                                     exchange->upstream->routes)
                                 : NULL);
}

/* Before the bytes go on, so that the server never has a whole form. */
static void search_parts(Exchange *exchange, const char *data, size_t size)
{
    if (!exchange->parts || !form_part_overrides(exchange->parts, data, size))
        return;
    bool has_reply = exchange->reply.is_ready;
    refuse(exchange, &(Judgement){{OPERATION_WRITE}, exchange->method},
           "a part of its form overrides its method",
           "no grant can allow this under a list; send that method, or put _method in the query");
    exchange->is_broken = has_reply;
}

static void decide(Exchange *exchange, bool is_whole)
{
    Upstream *upstream = exchange->upstream;
    Judgement judgement = judge_request(exchange, is_whole);
    const HttpVerdict *verdict = &judgement.verdict;
    guard_of(exchange)->held_bytes -= exchange->held_bytes;
    exchange->held_bytes = 0;
    if (verdict->hint)
        return refuse(exchange, &judgement, verdict->why, verdict->hint);
    bool is_connected = upstream_connect(upstream, (Bytes){0});
    if (upstream->dial.outcome == DIAL_REFUSED)
        return refuse(exchange, &judgement, "its name leads to an address that is not public",
                      dial_refusal_hint(&exchange->arena, &upstream->dial));
    const char *fault = is_connected ? credentials_add(exchange, verdict->allowing) : NULL;
    if (fault)
        return refuse(exchange, &judgement, fault, fault);
    record_request(exchange, &judgement);
    if (!is_connected) {
        exchange->ends_connection = true;
        return answer_failure(exchange, upstream->error, upstream->failure);
    }
    add_trace(exchange);
    if (exchange->secrets.count)
        ask_for_readable_reply(exchange);
    exchange->state = EXCHANGE_SENT;
    exchange->operation = verdict->operation;
    exchange->request.is_ready = true;
    credentials_see_head(exchange);
    credentials_see_body(exchange, exchange->request.body.data, exchange->request.body.size);
    search_parts(exchange, exchange->request.body.data, exchange->request.body.size);
}

void exchange_request_head(Exchange *exchange)
{
    Flow *request = &exchange->request;
    if (!normalize_request(exchange))
        return;
    if (!judge_needs_body(exchange) ||
        (request->length != NO_LENGTH && request->length > LARGEST_HELD_BODY))
        return decide(exchange, !request->has_body);
    exchange->state = EXCHANGE_HELD;
    exchange->owes_continue = fields_find(request->fields, "expect");
    fields_remove(&request->fields, "expect");
}

void exchange_request_data(Exchange *exchange, const char *data, size_t size)
{
    if (exchange->state == EXCHANGE_SENT) {
        credentials_see_body(exchange, data, size);
        search_parts(exchange, data, size);
    }
    if (exchange->state != EXCHANGE_ANSWERED)
        buffer_add(with_room(&exchange->request), data, size);
    if (exchange->state != EXCHANGE_HELD)
        return;
    exchange->held_bytes += size;
    if (atomic_fetch_add(&guard_of(exchange)->held_bytes, size) > MOST_HELD_BYTES ||
        exchange->held_bytes > LARGEST_HELD_BODY)
        decide(exchange, false);
}

/* Some servers take a trailer for a header, and the head has been judged by now. */
static void drop_unjudged_trailers(Fields *trailers)
{
    size_t kept = 0;
    drop_steering_fields(trailers);
    for_each(field, *trailers)
        if (is_token(field->name) && is_field_value(field->value) &&
            !strcasestr(field->name, "method") && strncasecmp(field->name, "content", 7) != 0 &&
            !strcasestr(field->name, "reach"))
            trailers->items[kept++] = *field;
    trailers->count = kept;
}

void exchange_request_end(Exchange *exchange)
{
    exchange->request.has_ended = true;
    drop_unjudged_trailers(&exchange->request.trailers);
    if (exchange->state == EXCHANGE_HELD)
        decide(exchange, true);
}

/* Alt-Svc would send the tool to HTTP/3, or to another host. */
static void clean_reply_fields(Exchange *exchange, Fields *fields)
{
    size_t kept = 0;
    for_each(field, *fields)
        if (is_token(field->name) && is_field_value(field->value) &&
            !header_is_of_transport(field->name) && !header_names_alike(field->name, "alt-svc") &&
            !header_names_alike(field->name, GUARD_HEADER) &&
            equal(field->name, scrub_text(&exchange->secrets, &exchange->arena, field->name)))
            fields->items[kept++] = (Field){
                field->name, scrub_text(&exchange->secrets, &exchange->arena, field->value)};
    fields->count = kept;
}

static void drop_checksums(Fields *fields)
{
    size_t kept = 0;
    for_each(field, *fields)
        if (fnmatch(CHECKSUM_FIELDS, field->name, FNM_EXTMATCH | FNM_CASEFOLD) != 0)
            fields->items[kept++] = *field;
    fields->count = kept;
}

/* False for a coding in which the guard could find no secret. */
static bool prepare_echoes(Exchange *exchange)
{
    Flow *reply = &exchange->reply;
    Echoes *echoes = &exchange->echoes;
    echoes->scrub = (Scrub){&exchange->secrets, .goes_to_tool = true};
    echoes->framing = exchange->status == HTTP_STATUS_SWITCHING_PROTOCOLS ? FRAMING_WEBSOCKET
                      : is_grpc(reply->fields) && !fields_find(reply->fields, "content-encoding")
                          ? FRAMING_GRPC
                          : FRAMING_NONE;
    const char *name = echoes->framing == FRAMING_GRPC ? "grpc-encoding" : "content-encoding";
    const char *coding = in_lower_case(&exchange->arena, fields_find(reply->fields, name) ?: "");
    echoes->coding = equal(coding, "gzip") || equal(coding, "x-gzip") ? CODING_GZIP
                     : equal(coding, "deflate")                       ? CODING_DEFLATE
                                                                      : CODING_NONE;
    if (echoes->coding) {
        reply->length = NO_LENGTH;
        drop_checksums(&reply->fields);
    }
    bool is_plain = !*coding || equal(coding, "identity") || equal(coding, "none") ||
                    equal(coding, "utf-8") || equal(coding, "aws-chunked");
    return fields_count(reply->fields, name) <= 1 &&
           (echoes->coding ? exchange->status != HTTP_STATUS_PARTIAL_CONTENT : is_plain);
}

void exchange_reply_head(Exchange *exchange)
{
    Flow *reply = &exchange->reply;
    judge_see_reply(exchange);
    if (exchange->secrets.count && reply->has_body && reply->length && !prepare_echoes(exchange))
        return answer_failure(
            exchange, "encoding",
            "it is compressed with another method than gzip, or is a part of such a body, and so "
            "the guard cannot take the source's secrets out");
    clean_reply_fields(exchange, &reply->fields);
    exchange->reason = is_field_value(exchange->reason ?: "")
                           ? scrub_text(&exchange->secrets, &exchange->arena, exchange->reason)
                           : NULL;
    reply->is_ready = true;
}

void exchange_reply_data(Exchange *exchange, const char *data, size_t size)
{
    if (exchange->state == EXCHANGE_SENT && !exchange->is_broken)
        exchange->is_broken =
            !echoes_more(&exchange->echoes, data, size, with_room(&exchange->reply));
}

/* Without a status, the outcome stays unknown. */
static void record_reply(Exchange *exchange)
{
    const Flow *reply = &exchange->reply;
    const char *grpc = fields_find(reply->trailers, "grpc-status")
                           ?: fields_find(reply->fields, "grpc-status") ?: "0";
    const char *error = exchange->status >= HTTP_STATUS_BAD_REQUEST
                            ? arena_format(&exchange->arena, "%u", exchange->status)
                        : !equal(grpc, "0")   ? arena_format(&exchange->arena, "grpc %lu",
                                                             strtoul(grpc, NULL, 10) % 100)
                        : exchange->is_broken ? "broken"
                                              : NULL;
    if (exchange->counts && reply->is_ready)
        record_status(guard_of(exchange), exchange->counts, exchange->sent_us, error,
                      exchange->status);
    exchange->counts = NULL;
}

void exchange_reply_end(Exchange *exchange)
{
    Flow *reply = &exchange->reply;
    if (exchange->state != EXCHANGE_SENT)
        return;
    clean_reply_fields(exchange, &reply->trailers);
    exchange->is_broken = exchange->is_broken || !echoes_end(&exchange->echoes, with_room(reply));
    reply->has_ended = !exchange->is_broken;
    record_reply(exchange);
}

void exchange_close(Exchange *exchange)
{
    record_reply(exchange);
    guard_of(exchange)->held_bytes -= exchange->held_bytes;
    echoes_free(&exchange->echoes);
    buffer_free(&exchange->request.body);
    buffer_free(&exchange->reply.body);
    arena_free(&exchange->arena);
}
