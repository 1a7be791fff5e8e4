#pragma once

#include "policy/yaml/syntax.h"
