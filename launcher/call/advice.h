/* What a caller is told beside a refusal: what it can do next, and which tools it has. */
#pragma once

#include "call/context.h"

void advise(Call *call);
