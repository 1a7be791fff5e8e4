/* Binds a tool's Unix socket to a path. The keeper does that for the broker, since the path has to
 * mean what it means to the tool. */
#pragma once

#include "sandbox/protocol/message.h"

/* Takes the descriptors of a MESSAGE_BIND, and returns without waiting. The reply's number is an
 * errno. */
void bind_for_tool(Message *request, int landlock_abi);
