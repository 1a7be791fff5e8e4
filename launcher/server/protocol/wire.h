/* What a server sends back on a connection: lines of JSON, and then the bytes of the output. */
#pragma once

#include "output/call_output.h"

#define WIRE_READY "ready"
#define WIRE_WAITING "waiting"
#define WIRE_PROGRESS "progress"
#define WIRE_REQUEST "request"
#define WIRE_ERROR "error"
#define WIRE_DONE "done"

/* The keys under which `done` gives the sizes of what follows. */
extern const char *const WIRE_SIZES[3];
Buffer *wire_part(CallOutput *printed, size_t index);

/* None waits for a reader, but wire_ask() and wire_send_done(), for a minute at most. */
bool wire_send_ready(int fd);
void wire_send_waiting(int fd, const char *approval_id);
/* Sends all of the event or, to a reader that lags, none. */
void wire_send_progress(int fd, double progress, double total, const char *message);
/* Waits ten minutes at most for the line that answers. Without one, it ends the connection. */
json_t *wire_ask(int fd, json_t *request);
void wire_send_error(int fd, const Error *error);
/* `question` is for the MCP client's user, or NULL. */
void wire_send_done(int fd, CallOutput *printed, json_t *question);
