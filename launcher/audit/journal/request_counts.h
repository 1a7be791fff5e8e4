/* What has become of all the requests of one form. */
#pragma once

#include <stdint.h>

/* What a tool has to have for a request, beyond the level `write`. */
enum {
    NEEDS_ADMIN = 1 << 0,
    NEEDS_NO_LISTS = 1 << 1, /* the guard cannot see what it reaches */
};

typedef struct {
    uint64_t sent;
    uint64_t succeeded;
    uint64_t failed;
    uint64_t rows; /* as the server has counted them */
    uint64_t succeeded_us;
    uint64_t failed_us;
    uint64_t needs;
    uint64_t status; /* HTTP's, of the last that has succeeded; else 0 */
    char error[24];  /* the code of the last failure, such as an SQLSTATE */
} RequestCounts;
