/* Takes out of a reply what the tool may not see. */
#pragma once

#include "guard/connection/connection.h"
#include "guard/redis/roles.h"

/* Adds the rest to `out`. False, with nothing added, where the reply is not of the role's shape. */
bool filter_reply(const RequestRules *rules, Role role, RespValue reply, Buffer *out);
