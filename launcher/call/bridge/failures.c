#include "call/bridge/failures.h"

#include <http_parser.h>

static const struct {
    long first;
    long last;
    const char *meaning;
} STATUSES[] = {
    {200, 299, "with no answer to the request in it; check that `url` is its Streamable HTTP path"},
    {300, 399,
     "a redirect, which Reach does not follow; write the new place in `url` and the source's "
     "endpoint"},
    {401, 401,
     "so it wants a credential, or another one; check the `secrets` and `headers` of its source"},
    {403, 403,
     "so the credential may not do this; give it that right, or put another in the source's "
     "`secrets`"},
    {404, 405, "so it does not speak Streamable HTTP at that path; correct `url`"},
    {413, 413, "so the request is too large for it; send less"},
    {429, 429, "so it has had too many requests; wait before the next call"},
    {400, 499, "and so refused the request; check `url`, and the `headers` of its source"},
};

static const char *meaning_of(HttpEnding ending)
{
    if (ending.wants_other_slash)
        return "a redirect, which Reach does not follow; add or remove the last slash of `url`";
    for (size_t i = 0; i < COUNT(STATUSES); i++)
        if (ending.status >= STATUSES[i].first && ending.status <= STATUSES[i].last)
            return STATUSES[i].meaning;
    return "a failure on its side; wait, or tell whoever runs it";
}

static Failure guards_failure(Arena *arena, HttpEnding ending)
{
    bool was_sent = equal(ending.guard, "sent");
    size_t length = strcspn(ending.body, "\n");
    length -= length && ending.body[length - 1] == '.';
    return (Failure){arena_format(arena,
                                  "%s; check that it is up, and the endpoint and `ca` of its "
                                  "source. %.*s",
                                  was_sent ? "has given no reply" : "cannot be reached",
                                  (int)length, ending.body),
                     was_sent, .ends_session = !was_sent};
}

Failure failure_of(Arena *arena, HttpEnding ending)
{
    long status = ending.status;
    if (ending.guard)
        return guards_failure(arena, ending);
    if (ending.is_too_large)
        return (Failure){"has sent a message of over 64M; ask it for less", true};
    if (ending.broken && status < HTTP_STATUS_MULTIPLE_CHOICES)
        return (Failure){
            arena_format(arena, "%s (%s); check that it is up, and the endpoint of its source",
                         ending.was_sent ? "has broken off its reply" : "cannot be reached",
                         ending.broken),
            ending.was_sent};
    /* The specification says 404, and servers after the SDK's example say 400. */
    if (ending.has_session &&
        (status == HTTP_STATUS_NOT_FOUND ||
         (status == HTTP_STATUS_BAD_REQUEST && strcasestr(ending.body, "session"))))
        return (Failure){"has ended the session; call again, which begins a new one",
                         .ends_session = true};
    return (Failure){
        arena_format(arena, "has replied with HTTP %ld, %s", status, meaning_of(ending)),
        status < HTTP_STATUS_MULTIPLE_CHOICES || status == HTTP_STATUS_FOUND ||
            status == HTTP_STATUS_SEE_OTHER || status >= HTTP_STATUS_INTERNAL_SERVER_ERROR};
}
