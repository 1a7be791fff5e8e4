/* Opens a file for the tool, from the descriptor that was judged and never by its path again. */
#pragma once

#include <sys/stat.h>

#include "base/file.h"
#include "sandbox/broker/jobs.h"

/* Each returns the answer that is left to give, and changes nothing where that is an error. `file`
 * is an O_PATH descriptor. */
long broker_reopen(Jobs *jobs, const Notification *notification, int file, mode_t type, int flags,
                   mode_t mode);
/* -EEXIST where the name has been taken since it was looked up. */
long broker_create(const Notification *notification, int folder, const char *name, int flags,
                   mode_t mode);
long broker_open_bytes(const Notification *notification, Bytes content, int flags);

/* That of the process that the broker acts for. */
mode_t broker_umask(const Notification *notification);
