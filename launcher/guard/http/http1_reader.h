/* Reads one message of HTTP/1 into an exchange, with http-parser. */
#pragma once

#include <http_parser.h>

#include "guard/http/steps.h"

typedef struct {
    http_parser parser;
    Exchange *exchange;
    Buffer line; /* the target, or the reason */
    Buffer name;
    Buffer value;
    bool has_value;
    size_t head_bytes;
    bool has_begun;
    bool is_past_method;
    bool has_head;
    bool has_ended;
    bool keeps_alive;
    bool expects_continue;
    unsigned fault_status;
    const char *fault; /* why it cannot be read; or NULL */
} Http1Reader;

void http1_reader_start(Http1Reader *reader, Exchange *exchange, enum http_parser_type type);
/* Takes no byte past the end of the message. */
void http1_read(Http1Reader *reader, Channel *channel);
void http1_reader_free(Http1Reader *reader);
