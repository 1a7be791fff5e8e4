#pragma once

#include "policy/yaml/settings.h"
