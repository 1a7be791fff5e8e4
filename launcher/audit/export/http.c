#include "audit/export/http.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/version.h"

#define LIBRARY "libcurl.so.4"

enum {
    LONGEST_ANSWER = 64 * 1024,
    MOST_TRIES = 3,
    LONGEST_WAIT_MS = 10 * 1000,
    LONGEST_PAUSE_S = 60 * 60,
    USUAL_PAUSE_S = 1,
    CONNECT_TIMEOUT_S = 10,
};

/* Linked in, its thirty libraries would be in each server, and slow every fork and look-up. */
#define FUNCTIONS(each)                                                                            \
    each(easy_init) each(easy_setopt) each(easy_perform) each(easy_getinfo) each(easy_cleanup)     \
        each(easy_strerror) each(slist_append) each(slist_free_all) each(url) each(url_set)        \
            each(url_get) each(url_cleanup) each(free) each(getdate)
#define DECLARE(name) __typeof__(curl_##name) *(name);
#define FIND(name) &&(*(void **)&curl.name = dlsym(library, "curl_" #name))

static struct {
    FUNCTIONS(DECLARE)
} curl;

static bool load(Error *error)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
    return (library FUNCTIONS(FIND)) ||
           fail(error, REASON_USAGE, "cannot load libcurl: %s; install the package libcurl4",
                dlerror());
}

static void free_url(CURLU **url)
{
    curl.url_cleanup(*url);
}

static const char *part_of(Arena *arena, CURLU *url, CURLUPart which)
{
    char *part = NULL;
    curl.url_get(url, which, &part, CURLU_DEFAULT_PORT);
    const char *copy = arena_copy(arena, part ?: "");
    curl.free(part);
    return copy;
}

bool http_check_url(const char *option, const char *url, Error *error)
{
    if (!load(error))
        return false;
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(free_url) CURLU *parsed = allocated(curl.url());
    const char *scheme = curl.url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK
                             ? part_of(&arena, parsed, CURLUPART_SCHEME)
                             : "";
    return equal(scheme, "http") || equal(scheme, "https") ||
           fail(error, REASON_USAGE,
                "--%s is no URL; start it with http:// or https://, and write a space, @, # or / "
                "in a password as %%20, %%40, %%23 or %%2F",
                option);
}

const char *http_host(Arena *arena, const char *url)
{
    SCOPED(free_url) CURLU *parsed = allocated(curl.url());
    curl.url_set(parsed, CURLUPART_URL, url, 0);
    return arena_format(arena, "%s:%s", part_of(arena, parsed, CURLUPART_HOST),
                        part_of(arena, parsed, CURLUPART_PORT));
}

void response_free(HttpResponse *response)
{
    buffer_free(&response->headers);
    buffer_free(&response->body);
}

const char *response_header(Arena *arena, const HttpResponse *response, const char *start)
{
    const char *line =
        strcasestr(buffer_text(&response->headers), arena_format(arena, "\n%s", start));
    const char *value = line ? strchr(line, ':') : NULL;
    if (!value)
        return NULL;
    value += 1 + strspn(value + 1, " \t");
    return arena_slice(arena, value, strcspn(value, "\r\n"));
}

static size_t take_answer(char *data, size_t size, size_t count, void *context)
{
    Buffer *answer = context;
    buffer_add(answer, data, MIN(size * count, LONGEST_ANSWER - answer->size));
    return size * count;
}

static CURLcode perform(const HttpPost *post, CURLU *url, HttpResponse *response)
{
    SCOPED(arena_free) Arena arena = {0};
    CURL *handle = allocated(curl.easy_init());
    struct curl_slist *headers = allocated(
        curl.slist_append(NULL, arena_format(&arena, "Content-Type: %s", post->content_type)));
    headers = allocated(curl.slist_append(headers, "Expect:"));
    curl.easy_setopt(handle, CURLOPT_CURLU, url);
    curl.easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl.easy_setopt(handle, CURLOPT_USERAGENT, "reach/" REACH_VERSION);
    curl.easy_setopt(handle, CURLOPT_POSTFIELDS, buffer_text(post->body));
    curl.easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)post->body->size);
    curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl.easy_setopt(handle, CURLOPT_TIMEOUT, post->timeout_s);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_answer);
    curl.easy_setopt(handle, CURLOPT_WRITEDATA, &response->body);
    curl.easy_setopt(handle, CURLOPT_HEADERFUNCTION, take_answer);
    curl.easy_setopt(handle, CURLOPT_HEADERDATA, &response->headers);
    CURLcode code = curl.easy_perform(handle);
    curl.easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &response->status);
    curl.easy_cleanup(handle);
    curl.slist_free_all(headers);
    return code;
}

/* Retry-After is seconds or a date, which is by the server's clock and to the second. */
static uint64_t pause_asked_s(const HttpResponse *response)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *after = response_header(&arena, response, "Retry-After:") ?: "";
    size_t digits = strspn(after, "0123456789");
    if (digits && !after[digits + strspn(after + digits, " \t")])
        return MIN(strtoull(after, NULL, 10), LONGEST_PAUSE_S);
    time_t then = curl.getdate(after, NULL);
    time_t now = curl.getdate(response_header(&arena, response, "Date:") ?: "", NULL);
    now = now < 0 ? time(NULL) : now;
    if (then < 0)
        return response->status == 429 ? USUAL_PAUSE_S : 0;
    return then > now ? (uint64_t)MIN(then - now, LONGEST_PAUSE_S) : 0;
}

static bool post_once(const HttpPost *post, const char *host, HttpResponse *response, Error *error)
{
    SCOPED(free_url) CURLU *url = allocated(curl.url());
    curl.url_set(url, CURLUPART_URL, post->url, 0);
    if (post->query)
        curl.url_set(url, CURLUPART_QUERY, post->query, CURLU_APPENDQUERY);
    response_free(response);
    CURLcode code = perform(post, url, response);
    if (code != CURLE_OK)
        return fail(error, REASON_AUDIT_UNAVAILABLE,
                    "cannot post to %s: %s; check the URL, and that the server runs", host,
                    curl.easy_strerror(code));
    if (response->status / 100 == 2)
        return true;
    const char *text = buffer_text(&response->body);
    error_set(error, REASON_AUDIT_UNAVAILABLE, 0, "%s answered with status %ld: %.*s; %s", host,
              response->status, (int)MIN(strcspn(text, "\r\n"), 500), text,
              response->status / 100 == 3 ? "Reach follows no redirect, so give the final URL"
                                          : "mend that, or the URL and its password");
    error->retry_after_ms = pause_asked_s(response) * 1000;
    if (error->retry_after_ms)
        delivery_postpone(post->delivery, realtime_ms() + error->retry_after_ms);
    return false;
}

/* A pause longer than any that is granted means that the clock was set back. */
static bool wait_for_retry(const Delivery *delivery, const char *host, Error *error)
{
    for (uint64_t now; (now = realtime_ms()) < delivery->not_before_ms;) {
        uint64_t left_ms = delivery->not_before_ms - now;
        if (left_ms > LONGEST_PAUSE_S * UINT64_C(1000))
            break;
        if (left_ms > LONGEST_WAIT_MS) {
            error_set(error, REASON_AUDIT_UNAVAILABLE, 0,
                      "%s has asked, by Retry-After, to get nothing before %s; wait until then",
                      host, timestamp_of(delivery->not_before_ms).text);
            error->retry_after_ms = left_ms;
            return false;
        }
        usleep((useconds_t)left_ms * 1000);
    }
    return true;
}

bool http_post(HttpPost post, HttpResponse *response, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    response_free(response);
    if (!load(error))
        return false;
    const char *host = http_host(&arena, post.url);
    for (int tries = 1; wait_for_retry(post.delivery, host, error); tries++) {
        if (post_once(&post, host, response, error))
            return true;
        if (!error->retry_after_ms || !post.may_come_twice || tries == MOST_TRIES)
            break;
    }
    return false;
}
