/* The syscalls that show groups, where the filter sends them to the supervisor for that. */
#pragma once

#include "sandbox/supervisor/handlers.h"

Handler handle_owner, handle_groups;
