#include "audit/export/clickhouse_http.h"

#include <sys/param.h>

#include "base/clock.h"

#define CODE "Code: "

enum {
    TIMEOUT_S = 120,
    BETWEEN_TRIES_US = 100000,
    LONGEST_QUOTE = 500,
};

static int quoted_length(const char *text)
{
    return (int)MIN(strcspn(text, "\r\n"), LONGEST_QUOTE);
}

/* No result that Reach asks for holds the word. */
long clickhouse_exception(const HttpResponse *answer)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *header = response_header(&arena, answer, "X-ClickHouse-Exception-Code:");
    const char *text = strstr(buffer_text(&answer->body), CODE);
    return strtol(header ?: "", NULL, 10) ?: text ? strtol(text + strlen(CODE), NULL, 10) : 0;
}

bool clickhouse_fail_unexpected(const ClickHouse *server, const HttpResponse *answer, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *text = buffer_text(&answer->body);
    return fail(
        error, REASON_AUDIT_UNAVAILABLE,
        "what answers at %s is not ClickHouse (status %ld: `%.*s`); give its HTTP port, such "
        "as 8123, and see to any proxy in between",
        http_host(&arena, server->url), answer->status, quoted_length(text), text);
}

static bool check_answer(const ClickHouse *server, const HttpResponse *answer, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    long code = clickhouse_exception(answer);
    const char *text = strstr(buffer_text(&answer->body), CODE) ?: buffer_text(&answer->body);
    if (code)
        return fail(error, REASON_AUDIT_UNAVAILABLE, "%s reports exception %ld: %.*s; mend that",
                    http_host(&arena, server->url), code, quoted_length(text), text);
    return answer->status == 200 || clickhouse_fail_unexpected(server, answer, error);
}

/* ClickHouse runs one query of an ID at a time. So the question how far the table has come waits
 * for an insert that a killed exporter has left running. */
static bool run(ClickHouse *server, const Buffer *statement, HttpResponse *answer, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    HttpPost post = {server->url,
                     arena_format(&arena, "wait_end_of_query=1&query_id=reach-%s-%s", server->table,
                                  server->journal.hex),
                     "text/plain; charset=utf-8",
                     statement,
                     TIMEOUT_S,
                     &server->delivery};
    uint64_t deadline_us = monotonic_us() + TIMEOUT_S * UINT64_C(1000000);
    while (!http_post(post, answer, error) || !check_answer(server, answer, error)) {
        if (clickhouse_exception(answer) != ALREADY_RUNNING || monotonic_us() > deadline_us)
            return false;
        usleep(BETWEEN_TRIES_US);
    }
    return true;
}

static bool has_own_headers(const HttpResponse *answer)
{
    SCOPED(arena_free) Arena arena = {0};
    return response_header(&arena, answer, "X-ClickHouse-");
}

bool clickhouse_query(ClickHouse *server, const Buffer *statement, HttpResponse *answer,
                      Error *error)
{
    bool is_answered = run(server, statement, answer, error);
    server->has_own_headers = is_answered && has_own_headers(answer);
    return is_answered;
}

/* Only the headers tell ClickHouse's empty answer from a proxy's. Some proxies take them out of all
 * answers, so they are expected where the last query's had them. */
bool clickhouse_execute(ClickHouse *server, const Buffer *statement, Error *error)
{
    SCOPED(response_free) HttpResponse answer = {0};
    if (!run(server, statement, &answer, error))
        return false;
    bool is_empty = strspn(buffer_text(&answer.body), " \r\n") == answer.body.size;
    return (is_empty && (!server->has_own_headers || has_own_headers(&answer))) ||
           clickhouse_fail_unexpected(server, &answer, error);
}
