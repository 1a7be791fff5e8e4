/* What `reach why` says of one access. */
#pragma once

#include <stdbool.h>

typedef struct {
    bool is_allowed;
    bool is_probe;      /* refused, but no violation */
    const char *target; /* resolved */
    const char *why;
    const char *hint; /* NULL where it is allowed */
    int line;         /* that decides */
    const char *note; /* what the answer cannot know; or NULL */
} PlanAnswer;
