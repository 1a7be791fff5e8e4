/* What a sidecar's server may not ask of a sandbox, in case it has been taken over. */
#pragma once

#include "sandbox/monitor/settings.h"
#include "sandbox/setup/sandbox.h"

/* A plan of the server's own runs as the tools' user with no capability, and so can do no more than
 * that user. For a privileged tool's, the server supplies only the streams and the declared
 * secrets. The streams are this process's own by now. */
bool check_launch(const Monitor *monitor, const Sandbox *sandbox, Error *error);

/* Whether a more privileged process could safely read or write it for its owner. */
bool is_plain_stream(int fd);
