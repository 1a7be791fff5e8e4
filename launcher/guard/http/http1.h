/* HTTP/1.1 and 1.0 on both sides, one exchange at a time. */
#pragma once

#include "guard/http/upstream.h"

/* Once, before any thread. */
void http1_setup(void);
void http1_serve(Upstream *upstream);
