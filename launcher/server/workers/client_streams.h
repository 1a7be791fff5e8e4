/* The standard streams that a client passes to its call. */
#pragma once

#include "base/error.h"

/* Makes them this process's own. */
bool client_streams_receive(int link, Error *error);
