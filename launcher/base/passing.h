/* Descriptors that go over a Unix socket, with the bytes of one message. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum {
    MOST_PASSED_FDS = 6
};

/* Makes two connected sockets, and returns the other. On failure both are -1. */
int passing_pair(int *own);
bool send_with_fds(int socket, const void *data, size_t size, const int *fds, size_t count);
/* Returns the size of the message, or -1. Each of `fds` that did not come is -1. */
ssize_t receive_up_to(int socket, void *data, size_t size, int *fds, size_t count);
/* The same for a message of exactly that size. */
bool receive_with_fds(int socket, void *data, size_t size, int *fds, size_t count);
