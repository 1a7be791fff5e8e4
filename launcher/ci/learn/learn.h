/* Watches one run of a command, and drafts the tool under which that run is clean. */
#pragma once

#include "policy/gates/request.h"

typedef struct {
    const char *name;
    Strings command;
    Strings pass_env;
    bool allows_effects;
} LearnOptions;

/* An object with the `tool` as a manifest has it, `notes` on what keeps it from being whole, and
 * `advice`. It makes a call, so a process learns once. NULL where the command did not start. */
json_t *learn(Arena *arena, const LearnOptions *options, Error *error);
