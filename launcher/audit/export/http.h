/* Posts over HTTP or HTTPS, through libcurl. */
#pragma once

#include "audit/journal/delivery.h"
#include "base/buffer.h"

typedef struct {
    const char *url;   /* which may hold a user and a password */
    const char *query; /* to add to it, or NULL */
    const char *content_type;
    const Buffer *body;
    long timeout_s;
    Delivery *delivery;  /* keeps the server's Retry-After from run to run */
    bool may_come_twice; /* since a proxy may ask for a pause after it has passed a post on */
} HttpPost;

typedef struct {
    long status;
    Buffer headers; /* this and the body are cut where they are long */
    Buffer body;
} HttpResponse;

void response_free(HttpResponse *response);
/* The value of the first header whose line starts so, in any letter case; or NULL. */
const char *response_header(Arena *arena, const HttpResponse *response, const char *start);

/* `option` is where the URL came from. */
bool http_check_url(const char *option, const char *url, Error *error);
/* HOST:PORT. Messages name only that, since the rest of a URL may be a secret. */
const char *http_host(Arena *arena, const char *url);
/* False unless the status is 2xx. Where the server asks for a pause, it sits out a short one, and
 * posts again what may come twice; during a longer one it posts nothing, and the error has
 * `retry_after_ms`. */
bool http_post(HttpPost post, HttpResponse *response, Error *error);
