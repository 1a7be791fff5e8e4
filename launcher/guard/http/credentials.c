#include "guard/http/credentials.h"

#include <fnmatch.h>

#include "base/base64.h"
#include "policy/manifest/headers.h"

#define BASIC "Basic "
/* A server keeps these, and may show them later in a form in which the guard finds no secret. */
#define STORED_FIELDS                                                                              \
    "@(user-agent|referer|origin|from|slug|title|link|range|prefer|baggage|trace*|accept*|"        \
    "content*|if-*|cache-control|expires|destination|*-meta*|*-tagging|*name|*-path|*-api-arg|"    \
    "*idempotency*|*request-id|*correlation-id|x-forwarded-*|access-control-*|sec-websocket-key|"  \
    "*location*|*-ur[il]|*title|*subject|*message|*description|*comment|*label?(s)|*tag?(s)|*-"    \
    "audit-*)"

enum {
    SHORTEST_ENCODED = 8 /* bytes of a secret whose base64 cannot be there by chance */
};

typedef struct {
    const char *name;
    const char *value;
} Credential;
typedef LIST(Credential) Credentials;

static Credentials credentials_of(Arena *arena, const Guard *guard, Routes routes)
{
    Credentials all = {0};
    const char **login = guard->logins.items;
    for_each(route, routes)
        for (size_t i = 0; route->source && i + 2 < guard->logins.count; i += 3)
            if (equal(login[i], route->source))
                list_add(arena, &all, (Credential){login[i + 1], login[i + 2]});
    return all;
}

/* Inside other text a secret starts at one of three places in a group. Only the characters that
 * depend on nothing around it can be looked for. */
static void seek_in_base64(Scrubber *scrubber, Arena *arena, const char *secret)
{
    for (size_t shift = 0; shift < 3 && strlen(secret) >= SHORTEST_ENCODED; shift++) {
        size_t size = shift + strlen(secret);
        char *encoded =
            base64_of(arena, arena_format(arena, "%*s%s", (int)shift, "", secret), size);
        encoded[size * 4 / 3] = '\0';
        encoded += (shift * 4 + 2) / 3;
        scrubber_add(scrubber, arena, encoded);
        for (char *at = encoded; (at = strpbrk(at, "+/"));)
            *at = *at == '+' ? '-' : '_';
        scrubber_add(scrubber, arena, encoded);
    }
}

static const Scrubber *secrets_of(Upstream *upstream)
{
    Arena *arena = &upstream->connection->arena;
    if (upstream->secrets)
        return upstream->secrets;
    upstream->secrets = arena_alloc(arena, sizeof(Scrubber));
    Credentials all = credentials_of(arena, upstream->connection->guard, upstream->routes);
    for_each(credential, all) {
        if (!is_field_value(credential->value)) /* and so is never sent */
            continue;
        scrubber_add(upstream->secrets, arena, credential->value);
        seek_in_base64(upstream->secrets, arena, credential->value);
    }
    return upstream->secrets;
}

/* A short secret is not found again inside a longer word. */
static bool may_go_between(const char *secret, const char *before, const char *after)
{
    static const char EDGES[] = " :;,=\"";
    return strlen(secret) >= SHORTEST_RARE_WORD ||
           (strchr(EDGES, *before) && strchr(EDGES, *after));
}

static const char *replaced(Arena *arena, const char *text, const char *old, const char *new)
{
    SCOPED(buffer_free) Buffer result = {0};
    const char *rest = text;
    for (const char *at; (at = strstr(rest, old)) && result.size <= LARGEST_REPLY_HEAD;
         rest = at + strlen(old)) {
        buffer_add(&result, rest, (size_t)(at - rest));
        buffer_add_text(
            &result, may_go_between(new, at == text ? "" : at - 1, at + strlen(old)) ? new : old);
    }
    return rest == text ? text : arena_format(arena, "%s%s", result.data, rest);
}

static const char *swapped(Exchange *exchange, Credentials credentials, const char *text)
{
    const Plan *plan = guard_of(exchange)->plan;
    for_each(credential, credentials)
        if (strstr(text, STAND_IN))
            text =
                replaced(&exchange->arena, text,
                         stand_in_for(&exchange->arena, plan, credential->name), credential->value);
    return text;
}

static bool is_basic(const char *name, const char *value)
{
    return header_names_alike(name, "authorization") &&
           strncasecmp(value, BASIC, strlen(BASIC)) == 0;
}

static const char *in_basic(Exchange *exchange, const char *login)
{
    Arena *arena = &exchange->arena;
    const char *encoded = base64_of(arena, login, strlen(login));
    exchange->secrets = scrubber_copy(&exchange->secrets, arena);
    scrubber_add(&exchange->secrets, arena, encoded);
    return arena_format(arena, BASIC "%s", encoded);
}

static const char *swapped_field(Exchange *exchange, Credentials credentials, const Field *field)
{
    Arena *arena = &exchange->arena;
    if (is_basic(field->name, field->value)) {
        const char *login = base64_bytes(arena, field->value + strlen(BASIC)).data ?: "";
        const char *real = swapped(exchange, credentials, login);
        if (real != login)
            return is_field_value(real) ? in_basic(exchange, real) : real;
    }
    if (!strstr(field->value, STAND_IN))
        return field->value;
    char *name = in_lower_case(arena, field->name);
    for (char *at = name; (at = strpbrk(at, "_."));)
        *at = '-';
    return fnmatch(STORED_FIELDS, name, FNM_EXTMATCH) == 0 && !ends_with(name, "username")
               ? field->value
               : swapped(exchange, credentials, field->value);
}

static const char *filled(Exchange *exchange, const Route *route, const char *text)
{
    Arena *arena = &exchange->arena;
    const Guard *guard = guard_of(exchange);
    const char *at = text;
    const char *name = header_next_place(arena, &at);
    return name ? arena_format(arena, "%.*s%s%s", (int)(at - text), text,
                               guard_secret(guard, route->source, name) ?: "",
                               filled(exchange, route, at + strlen(name) + 2))
                : text;
}

/* Base64 has no colon, so a login with one is still to be encoded. */
static const char *own_value(Exchange *exchange, const Route *route, const Variable *header)
{
    const char *value = filled(exchange, route, header->value);
    return is_basic(header->name, value) && strchr(value, ':') && is_field_value(value)
               ? in_basic(exchange, value + strlen(BASIC))
               : value;
}

/* A server answers only that the login is wrong. */
static void note_stand_in(Exchange *exchange, const char *place)
{
    Arena *arena = &exchange->arena;
    exchange->upstream->has_sent_stand_in = true;
    record_refusal(
        exchange->upstream->connection,
        (Refusal){exchange->operation,
                  arena_format(arena, "%s %s", exchange->method, exchange->url),
                  .hint = arena_format(arena,
                                       "the server got a secret's stand-in in %s, where the guard "
                                       "does not swap it; send it in a header that logs in, to its "
                                       "own source, or declare that secret on the tool",
                                       place),
                  .excuse = "the request went through, without the secret"});
}

void credentials_see_body(Exchange *exchange, const char *data, size_t size)
{
    if (size && exchange->secrets.count && !exchange->upstream->has_sent_stand_in &&
        memmem(data, size, STAND_IN, strlen(STAND_IN)))
        note_stand_in(exchange, "the body");
}

void credentials_see_head(Exchange *exchange)
{
    const char *place = strstr(exchange->target, STAND_IN) ? "the URL" : NULL;
    for_each(field, exchange->request.fields)
        if (strstr(field->value, STAND_IN))
            place = arena_format(&exchange->arena, "the header %.100s", field->name);
    if (place && !exchange->upstream->has_sent_stand_in)
        note_stand_in(exchange, place);
}

const char *credentials_add(Exchange *exchange, Routes allowing)
{
    Arena *arena = &exchange->arena;
    Upstream *upstream = exchange->upstream;
    Fields *fields = &exchange->request.fields;
    Credentials credentials = credentials_of(arena, upstream->connection->guard, allowing);
    bool has_secret = false;
    exchange->secrets = *secrets_of(upstream);
    for_each(field, *fields) {
        const char *value =
            credentials.count ? swapped_field(exchange, credentials, field) : field->value;
        has_secret |= value != field->value;
        field->value = value;
    }
    for (size_t i = allowing.count; i-- > 0;) /* so that the first has the last word */
        for_each(header, allowing.items[i].headers) {
            const char *value = own_value(exchange, &allowing.items[i], header);
            has_secret |= value != header->value;
            fields_set(arena, fields, header->name, value);
        }
    if (has_secret && !upstream->is_tls && upstream->dial.outcome != DIALLED_THIS_MACHINE)
        return "a secret would go over plain HTTP to another machine; write the endpoint as "
               "https://";
    for_each(field, *fields)
        if (has_secret && !is_field_value(field->value))
            return "a secret has a line break or a control character, which no header can hold; "
                   "correct the secret";
    return NULL;
}
