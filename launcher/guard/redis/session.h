/* Takes each of the tool's commands in turn: refuses it, or records it and sends it on. */
#pragma once

#include "guard/redis/login.h"

void session_take(Login *login, Words words);
