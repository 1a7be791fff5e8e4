#include "ci/import/services.h"

#include <fnmatch.h>

#include "base/url_path.h"
#include "base/value.h"
#include "ci/import/secrets.h"

#define ENDPOINT_PARAMETERS "@(user|host|port|dbname|sslmode|sslrootcert)=*"

bool is_database_url(const char *text)
{
    return fnmatch("@(postgres?(ql)|redis?(s))://*", text, FNM_EXTMATCH) == 0;
}

/* People leave `@`, `/` and `?` unescaped in a password, so it runs to the last `@`. */
static const char *cut_password(Arena *arena, const char *url, const char **password)
{
    const char *user = strstr(url, "://") + strlen("://");
    const char *colon = user + strcspn(user, ":/?");
    const char *end = strrchr(user, '@');
    if (!end || *colon != ':' || colon > end)
        return url;
    *password = arena_slice(arena, colon + 1, (size_t)(end - colon - 1));
    return arena_format(arena, "%.*s%s", (int)(colon - url), url, end + (colon == user));
}

static const char *with_parameter(Arena *arena, const char *url, const char *parameter)
{
    return arena_join(arena, url, strchr(url, '?') ? "&" : "?", parameter);
}

const char *draft_database(Draft *draft, const char *url)
{
    Arena *arena = draft->arena;
    const char *password = "";
    char *rest = arena_copy(arena, cut_password(arena, url, &password));
    const char *plain = strsep(&rest, "?");
    const char *endpoint = plain;
    for (const char *parameter; (parameter = strsep(&rest, "&"));) {
        if (starts_with(parameter, "password="))
            password = parameter + strlen("password=");
        else if (!strstr(parameter, "password="))
            plain = with_parameter(arena, plain, parameter);
        if (fnmatch(ENDPOINT_PARAMETERS, parameter, FNM_EXTMATCH) == 0)
            endpoint = with_parameter(arena, endpoint, parameter);
    }
    json_t *source = draft_add_source(draft, endpoint);
    if (*password)
        keep_secret(draft, source, *url == 'p' ? "PGPASSWORD" : "REDISCLI_AUTH",
                    url_unescape(arena, password, '?'));
    draft->has_database = true;
    return plain;
}

/* Its scheme, host and port; or NULL. */
static const char *origin_of(Arena *arena, const char *url)
{
    if (!starts_with(url, "http://") && !starts_with(url, "https://"))
        return NULL;
    const char *host = strstr(url, "://") + strlen("://");
    return arena_slice(arena, url, (size_t)(host - url) + strcspn(host, "/?#"));
}

void draft_api(Draft *draft, const char *text)
{
    const char *origin = origin_of(draft->arena, text);
    if (!origin || strpbrk(origin, "@, "))
        return;
    size_t index;
    const json_t *source;
    json_array_foreach(draft->sources, index, source)
        if (equal(json_string_value(json_array_get(json_object_get(source, "endpoints"), 0)),
                  origin))
            return;
    draft_add_source(draft, origin);
}

/* A word such as Bearer stays in the manifest, and says what kind of secret follows. */
static size_t scheme_length(const char *value)
{
    bool has_one =
        fnmatch("@(bearer|basic|token|apikey) *", value, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    return has_one ? strcspn(value, " ") + 1 : 0;
}

static bool draft_header(Draft *draft, json_t *source, const char *name, const char *typed,
                         Error *error)
{
    Arena *arena = draft->arena;
    size_t scheme = scheme_length(typed);
    const char *secret = variable_name(arena, name);
    const char *value = arena_format(arena, "%.*s{%s}", (int)scheme, typed, secret);
    Reference first = reference_next(arena, draft->client, typed);
    if (first.start == typed + scheme && !*first.end && first.variable && !first.has_default) {
        pass_secret(draft, source, secret, first);
    } else {
        const char *filled = references_fill(arena, draft->client, typed + scheme, error);
        if (!filled)
            return false;
        if (scheme || refers_to_secret(draft, typed) || is_secret_setting(name, filled))
            keep_secret(draft, source, secret, filled);
        else
            value = filled;
    }
    json_object_set_new(json_part(source, "headers", json_object), name, json_name(value));
    return true;
}

bool draft_remote(Draft *draft, const char *url, json_t *headers, Error *error)
{
    Arena *arena = draft->arena;
    const char *filled = references_fill(arena, draft->client, url, error);
    if (!filled)
        return false;
    const char *origin = origin_of(arena, filled);
    if (!origin)
        return fail(error, REASON_USAGE, "its `url` is not http:// or https://; correct it");
    const char *path = filled + strlen(origin);
    if (strchr(origin, '@') || looks_secret(path) || refers_to_secret(draft, url))
        return fail(error, REASON_USAGE,
                    "its `url` seems to hold a token, which a manifest must not; move that to "
                    "`headers`, or add the server by hand");
    json_t *source = draft_add_source(draft, origin);
    json_object_set_new(draft->server, "url",
                        json_name(arena_format(arena, "%s%s", *path == '/' ? "" : "/", path)));
    const char *name;
    json_t *value;
    json_object_foreach(headers, name, value)
        if (!draft_header(draft, source, name, arena_copy(arena, value_listed(arena, value, ", ")),
                          error))
            return false;
    return true;
}
