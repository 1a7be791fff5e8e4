/* Runs one of the manifest's own commands, which is trusted and so not confined. */
#pragma once

#include "base/buffer.h"

typedef struct {
    Strings argv;
    const char *folder;
    const char *input;  /* or NULL */
    Buffer *output;     /* NULL where it is not wanted */
    size_t most_output; /* it is killed beyond that */
    Strings withheld;   /* names of variables that it does not get */
} Helper;

/* Returns NULL, or what went wrong with its remedy: "took over 10 s; make it quicker". */
const char *helper_run(Arena *arena, Helper helper);
