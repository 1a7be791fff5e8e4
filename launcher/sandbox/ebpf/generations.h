/* Lists and unloads the builds of the programs that are pinned. Each function takes PINS, locked.
 */
#pragma once

#include "sandbox/ebpf/pins.h"

typedef struct {
    const char *name;
    unsigned calls; /* that may still have a process */
} Generation;
typedef LIST(Generation) Generations;

/* On the way it frees the slots of killed launchers. */
Generations generations_list(Arena *arena, int top);
/* Unloads it unless a call needs it. */
bool generation_unload(int top, const char *name);
/* Unloads all that no call needs, and frees this build's name. */
void generations_retire(int top);
