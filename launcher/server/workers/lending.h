/* The standard streams that a client lends to its call. */
#pragma once

#include "base/error.h"

/* Makes them this process's own. */
bool streams_borrow(int link, Error *error);
