/* A child process that stands for the tool, for the targets that answer its syscalls. It has its
 * own descriptors and working folder, and waits under a real seccomp filter. */
#pragma once

#include "sandbox/supervisor/handlers.h"

enum {
    /* The filter notifies a syscall whose first argument is this descriptor. */
    NOTIFIED_FD = 40
};

/* Zeroed memory that both processes see at one address. The page after it cannot be read. */
void *tool_shared_memory(size_t size);
/* The child runs `prepare` once, and then `act` for each turn. */
void tool_start(void (*prepare)(void), void (*act)(void));
/* Runs one turn, in which `handler` answers the one notified syscall. */
void tool_take_turn(Handler *handler);
