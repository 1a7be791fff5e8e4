#pragma once

#include "audit/journal/decisions.h"
