/* What reach-exec tells a person on standard error. A clean call that ran adds nothing. */
#pragma once

#include "output/result.h"

void notes_add(Buffer *notes, const Result *result);
