#pragma once

#include "policy/yaml/scalars.h"
