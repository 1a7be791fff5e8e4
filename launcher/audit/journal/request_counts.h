/* What has become of all the requests of one form. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t sent;
    uint64_t succeeded;
    uint64_t failed;
    uint64_t rows; /* as the server has counted them */
    uint64_t succeeded_us;
    uint64_t failed_us;
    char error[24]; /* the code of the last failure, such as an SQLSTATE */
} RequestCounts;
