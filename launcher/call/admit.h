/* From the request to a plan that has passed the gates. */
#pragma once

#include "call/context.h"

bool admit(Call *call, Error *error);
bool make_plan(Call *call, Layout layout, Error *error);
