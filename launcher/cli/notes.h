/* What reach-exec tells a person on standard error. A clean call adds nothing. */
#pragma once

#include "output/result.h"

void notes_print(const Result *result);
void notes_announce_wait(const char *approval_id);
