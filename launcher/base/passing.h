/* Descriptors that go over a Unix socket, with the bytes of one message. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    MOST_PASSED_FDS = 4
};

/* Makes two connected sockets, and returns the other. On failure both are -1. */
int passing_pair(int *own);
bool send_with_fds(int socket, const void *data, size_t size, const int *fds, size_t count);
/* Returns whether exactly `size` bytes came. Each of `fds` that did not come is -1. */
bool receive_with_fds(int socket, void *data, size_t size, int *fds, size_t count);
