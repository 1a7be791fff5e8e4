/* Whether a GraphQL request only reads. Debian has no parser of it for C, and this needs only the
 * outermost words of a document. */
#pragma once

#include "base/file.h"

/* The weakest first. */
typedef enum {
    GRAPHQL_NOTHING, /* it has no document, and names none */
    GRAPHQL_QUERY,   /* or a subscription */
    GRAPHQL_UNKNOWN,
    GRAPHQL_MUTATION,
} GraphqlKind;

/* `operation` is the name of the one to run, or NULL for any. */
GraphqlKind graphql_document(const char *text, const char *operation);

typedef struct {
    const char *query; /* of the URL, or NULL */
    const char *content_type;
    Bytes body;
} GraphqlRequest;

/* The strongest of all that a server might find in it, batches too. */
GraphqlKind graphql_request(GraphqlRequest request);
