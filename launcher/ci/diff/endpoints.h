/* Which endpoints allow all that others do. */
#pragma once

#include "ci/diff/terms.h"

/* A copy in which a socket's path is resolved, as the other functions need it. */
const Endpoint *endpoint_to_compare(const Collector *collector, const Endpoint *endpoint);
/* Whether it leads to each address, user and database that `narrow` does. */
bool endpoint_reaches(const Endpoint *wide, const Endpoint *narrow);
/* The same, and it asks no more of TLS. */
bool endpoint_covers(const Endpoint *wide, const Endpoint *narrow);
/* As it would be written without a URL. */
const char *endpoint_address(Arena *arena, const Endpoint *endpoint);
