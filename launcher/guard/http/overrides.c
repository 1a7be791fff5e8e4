#include "guard/http/overrides.h"

#include <ctype.h>

#include "policy/manifest/headers.h"

enum {
    MOST_OVERRIDES = 8
};

static const char *const OVERRIDING_FIELDS[] = {"x-http-method-override", "x-http-method",
                                                "x-method-override"};
static const char *const OVERRIDING_NAMES[] = {"_method", "_HttpMethod", "x-http-method-override"};

static bool may_post(const Exchange *exchange, const char *type)
{
    bool has_type = false;
    for_each(field, exchange->request.fields)
        has_type |= header_names_alike(field->name, "content-type") &&
                    (*type ? strcasestr(field->value, type) != NULL : !*field->value);
    return has_type && exchange->request.has_body && equal(exchange->method, "POST");
}

/* Rails also takes a body without a type for a form. */
static bool may_have_form(const Exchange *exchange)
{
    return may_post(exchange, "urlencoded") || may_post(exchange, "") ||
           (!fields_find(exchange->request.fields, "content-type") && exchange->request.has_body &&
            equal(exchange->method, "POST"));
}

static Routes in_both(Arena *arena, Routes some, Routes others)
{
    Routes both = {0};
    for_each(route, some)
        for_each(other, others)
            if (route->source == other->source && route->endpoint.text == other->endpoint.text)
                list_add(arena, &both, *route);
    return both;
}

/* Whether a source that allows the POST refuses a method that a form could ask for instead. */
static bool could_override(Exchange *exchange)
{
    static const char *const METHODS[] = {"DELETE", "PUT", "PATCH", "GET"};
    Routes own = exchange_decide(exchange, (HttpRequest){"POST", exchange->path}).allowing;
    for (size_t i = 0; i < COUNT(METHODS); i++) {
        HttpVerdict other = exchange_decide(exchange, (HttpRequest){METHODS[i], exchange->path});
        if (other.hint || in_both(&exchange->arena, own, other.allowing).count < own.count)
            return true;
    }
    return false;
}

bool overrides_need_form(Exchange *exchange)
{
    return may_have_form(exchange) && could_override(exchange);
}

static void add_overrides(Arena *arena, const char *form_text, Strings *methods)
{
    SCOPED(arena_free) Arena scratch = {0};
    Fields form = form_fields(&scratch, form_text);
    for (size_t i = 0; i < COUNT(OVERRIDING_NAMES); i++) {
        Strings values = form_values(&scratch, form, OVERRIDING_NAMES[i]);
        for_each(value, values)
            if (methods->count <= MOST_OVERRIDES)
                list_add(arena, methods, arena_copy(arena, *value));
    }
}

static Strings overrides_of(Exchange *exchange, bool is_whole)
{
    Arena *arena = &exchange->arena;
    const Flow *request = &exchange->request;
    Strings methods = {0};
    for_each(field, request->fields)
        for (size_t i = 0; i < COUNT(OVERRIDING_FIELDS); i++)
            if (header_names_alike(field->name, OVERRIDING_FIELDS[i]))
                list_add(arena, &methods, field->value);
    add_overrides(arena, exchange->query ?: "", &methods);
    size_t size = is_whole && may_have_form(exchange) ? request->body.size : 0;
    for (size_t at = 0; at < size; at += strlen(request->body.data + at) + 1)
        if (strchr(request->body.data + at, '='))
            add_overrides(arena, request->body.data + at, &methods);
    return methods;
}

/* NULL where a server could make more than one of it. */
static const char *as_method(Arena *arena, const char *value)
{
    char *method = arena_copy(arena, value);
    for (char *at = method; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return is_token(method) && strlen(method) <= LONGEST_METHOD ? method : NULL;
}

static HttpVerdict with_method(Exchange *exchange, HttpVerdict verdict, const char *method)
{
    Arena *arena = &exchange->arena;
    HttpVerdict other = exchange_decide(exchange, (HttpRequest){method, exchange->path});
    other.why = arena_format(arena, "it overrides its method with %s, and %s", method, other.why);
    if (other.hint)
        return other;
    if (other.operation == OPERATION_WRITE)
        verdict.operation = OPERATION_WRITE;
    verdict.allowing = in_both(arena, verdict.allowing, other.allowing);
    if (verdict.allowing.count)
        return verdict;
    return (HttpVerdict){
        OPERATION_WRITE,
        .why = arena_format(arena, "it overrides its method with %s, and no one source allows both",
                            method),
        .hint = "allow both methods in one source"};
}

static void watch_body(Exchange *exchange, bool is_whole, HttpVerdict *verdict)
{
    bool is_coded = fields_find(exchange->request.fields, "content-encoding");
    bool has_parts = may_post(exchange, "multipart");
    bool is_hidden =
        (has_parts && is_coded) || ((is_coded || !is_whole) && may_have_form(exchange));
    if (!(is_hidden || has_parts) || !could_override(exchange))
        return;
    exchange->parts = arena_alloc(&exchange->arena, sizeof(PartSearch));
    if (is_hidden)
        *verdict = (HttpVerdict){
            OPERATION_WRITE, .why = "its form is too large to search for a _method",
            .hint =
                "give the body its real Content-Type, or send a form of at most 4M, uncompressed"};
}

const char *overrides_judge(Exchange *exchange, bool is_whole, HttpVerdict *verdict)
{
    Arena *arena = &exchange->arena;
    Strings values = overrides_of(exchange, is_whole);
    const char *kind = NULL;
    for_each(value, values) {
        const char *method = as_method(arena, *value);
        if ((values.count > MOST_OVERRIDES || (**value && !method)) && is_restricted(exchange))
            *verdict = (HttpVerdict){OPERATION_WRITE, .why = "it overrides its method with several",
                                     .hint = "no grant can allow this; name one method"};
        if (verdict->hint || !method || equal(method, exchange->method))
            continue;
        *verdict = with_method(exchange, *verdict, method);
        kind = arena_format(arena, "overridden as %s", method);
    }
    if (!verdict->hint && is_restricted(exchange))
        watch_body(exchange, is_whole, verdict);
    return kind;
}
