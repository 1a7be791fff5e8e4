/* Collects what is wrong with a manifest, so that all of it is reported in one go. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

enum {
    MAX_PROBLEMS = 200
};

typedef struct {
    int line;
    const char *message;
} Problem;

typedef struct {
    Arena *arena;
    LIST(Problem) list; /* in the order of their lines */
    bool overflowed;    /* there were more than MAX_PROBLEMS */
} Problems;

void problem_add(Problems *problems, int line, const char *format, ...) PRINTF(3);

/* "path:line: message" for each. */
Strings problem_lines(Arena *arena, const Problems *problems, const char *path);
