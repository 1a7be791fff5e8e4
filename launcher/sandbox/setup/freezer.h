/* Keeps a server's processes from running between its calls. For the keeper. */
#pragma once

#include "base/process.h"
#include "sandbox/setup/sandbox.h"

typedef struct {
    int file; /* cgroup.freeze; -1 where only SIGSTOP is left */
    Pids *elders;
    bool is_frozen;
} Freezer;

/* While the keeper still has its privilege. `elders` are as process_descendants() takes them. */
Freezer freezer_open(const Sandbox *sandbox, Pids *elders);
void freezer_set(Freezer *freezer, bool is_frozen);
/* A stopped process can have a timer send it SIGCONT. */
void freezer_renew(const Freezer *freezer);
