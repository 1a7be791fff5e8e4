/* Posts over HTTP or HTTPS, through libcurl. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct {
    const char *url;   /* which may hold a user and a password */
    const char *query; /* to add to it, or NULL */
    const char *content_type;
    const Buffer *body;
    long patience_s;
} Post;

/* `option` is where the URL came from. */
bool http_check_url(const char *option, const char *url, Error *error);
/* False unless the status is 2xx. `answer` gets the start of the response. A message names the
 * host alone, since the rest of a URL may be a secret. */
bool http_post(Post post, Buffer *answer, Error *error);
