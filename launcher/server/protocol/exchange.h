/* A client's side of one request, from sending it to the whole reply. Nothing here waits for the
 * server, once it is connected. */
#pragma once

#include <poll.h>
#include <sys/un.h>

#include "server/protocol/client_request.h"

typedef struct {
    int fd;
    Buffer unsent;
    size_t sent;
    Buffer received;
    json_t *done; /* that event, once it has come */

    bool is_ready;    /* the call may have begun */
    char awaited[64]; /* the ID of the approval that it has come to wait for, or empty */
    json_t *reports;  /* the `progress` events that nobody has taken yet; or NULL */
    json_t *asked;    /* a request for the MCP client that nobody has taken yet; or NULL */
    bool is_over;
    Error failure; /* where it is over without any output */
    CallOutput printed;
} Exchange;

bool socket_address(const char *path, struct sockaddr_un *address, Error *error);

/* Each is over at once where it cannot begin. */
Exchange exchange_with_sidecar(const char *socket_path, const ClientRequest *request);
/* Takes a connection whose other end has the request already. */
Exchange exchange_on(int fd, const Error *failure);

struct pollfd exchange_pollfd(const Exchange *exchange);
/* Does what the pollfd was for. */
void exchange_advance(Exchange *exchange);
/* Takes the answer to what was `asked`. */
void exchange_answer(Exchange *exchange, json_t *answer);
/* Cancels the call, unless that is over. */
void exchange_free(Exchange *exchange);
