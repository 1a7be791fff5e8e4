/* Takes each of the tool's commands in turn: refuses it, or records it and sends it on. */
#pragma once

#include "guard/redis/login.h"
#include "guard/redis/lookup.h"

void session_take(Login *login, Lookup *lookup, Words words);
