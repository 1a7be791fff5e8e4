/* One line of JSON-RPC from an MCP client. */
#pragma once

#include "base/file.h"
#include "base/text.h"

enum {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_NO_METHOD = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_INTERNAL_ERROR = -32603,
    RPC_NO_RESOURCE = -32002,
    RPC_UNSUPPORTED_VERSION = -32022,
};

typedef struct {
    json_t *whole;      /* owns the others; an empty object stands in for the arguments */
    json_t *id;         /* NULL for a notification, and where it cannot be told */
    const char *method; /* NULL for a response */
    json_t *params;
    Bytes arguments; /* a tool's, as written: the gates judge them, and no digit is lost */
} RpcMessage;

/* Returns NULL, or the error to answer with, which the caller frees. */
json_t *rpc_read(Arena *arena, Bytes line, RpcMessage *message);
/* From a line that cannot be read, so that its sender still gets an answer. */
void rpc_salvage_id(Bytes line, RpcMessage *message);
json_t *rpc_error(int code, const char *format, ...) PRINTF(2);
