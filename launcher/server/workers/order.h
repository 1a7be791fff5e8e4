/* What a client asks of a server, and the line that says so. docs/sidecar.md has the protocol. */
#pragma once

#include "server/tool_list/listing.h"

#define LONGEST_ORDER (8 * MIB)

typedef enum {
    ORDER_CALL,
    ORDER_TOOLS,
} OrderKind;

typedef struct {
    OrderKind kind;
    Request request; /* only what is the caller's to choose */
    PrintForm form;
    bool has_streams; /* the client's own follow */
    Listing listing;
    const char
        *overreach; /* an option that it gives, and that is the server's to choose; or NULL */
} Order;

/* The options that `overreach` can name. */
extern const char *const SERVER_OPTIONS[5];
bool check_overreach(const char *option, Error *error);

void order_write(const Order *order, Buffer *line);
bool order_read(Arena *arena, Bytes line, Order *order, Error *error);
/* Whether it is one of W3C Trace Context. */
bool is_traceparent(const char *text);
