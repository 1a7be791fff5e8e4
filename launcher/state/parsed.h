#pragma once

#include "policy/manifest/cache.h"

#define parsed_load manifest_load_cached
