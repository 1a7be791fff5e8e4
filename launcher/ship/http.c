#include "ship/http.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <sys/param.h>

#include "base/version.h"

#define LIBRARY "libcurl.so.4"

enum {
    LONGEST_ANSWER = 4096,
    CONNECT_PATIENCE_S = 10,
};

/* Linked in, its thirty libraries would be in each server, and slow every fork and look-up. */
#define FUNCTIONS(each)                                                                            \
    each(easy_init) each(easy_setopt) each(easy_perform) each(easy_getinfo) each(easy_cleanup)     \
        each(easy_strerror) each(slist_append) each(slist_free_all) each(url) each(url_set)        \
            each(url_get) each(url_cleanup) each(free)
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

static size_t take_answer(char *data, size_t size, size_t count, void *context)
{
    Buffer *answer = context;
    buffer_add(answer, data, MIN(size * count, LONGEST_ANSWER - answer->size));
    return size * count;
}

static CURLcode perform(const Post *post, CURLU *url, Buffer *answer, long *status)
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
    curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_PATIENCE_S);
    curl.easy_setopt(handle, CURLOPT_TIMEOUT, post->patience_s);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_answer);
    curl.easy_setopt(handle, CURLOPT_WRITEDATA, answer);
    CURLcode code = curl.easy_perform(handle);
    curl.easy_getinfo(handle, CURLINFO_RESPONSE_CODE, status);
    curl.easy_cleanup(handle);
    curl.slist_free_all(headers);
    return code;
}

bool http_post(Post post, Buffer *answer, Error *error)
{
    if (!load(error))
        return false;
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(free_url) CURLU *url = allocated(curl.url());
    curl.url_set(url, CURLUPART_URL, post.url, 0);
    if (post.query)
        curl.url_set(url, CURLUPART_QUERY, post.query, CURLU_APPENDQUERY);
    const char *host = arena_format(&arena, "%s:%s", part_of(&arena, url, CURLUPART_HOST),
                                    part_of(&arena, url, CURLUPART_PORT));
    long status = 0;
    buffer_cut(answer, 0);
    CURLcode code = perform(&post, url, answer, &status);
    if (code != CURLE_OK)
        return fail(error, REASON_AUDIT_UNAVAILABLE,
                    "cannot post to %s: %s; check the URL, and that the server runs", host,
                    curl.easy_strerror(code));
    const char *text = buffer_text(answer);
    return status / 100 == 2 ||
           fail(error, REASON_AUDIT_UNAVAILABLE,
                "%s answered with status %ld: %.*s; mend that, or the URL and its password", host,
                status, (int)MIN(strcspn(text, "\r\n"), 500), text);
}
