/* What a tool's process that was confined ahead of its call still lacks: its streams, its command
 * and its environment. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

typedef struct {
    const char *executable;
    Strings argv;
    Strings environment;
} Cue;

/* A stream of -1 stands for this process's own. */
bool cue_send(int socket, const Cue *cue, const int streams[3]);
/* Waits for it, and takes its streams as the standard ones. It works under the seccomp filter. */
bool cue_await(int socket, Arena *arena, Cue *cue);
