/* The rules that span several keys: defaults, contradictions and names that refer to nothing. */
#pragma once

#include "policy/manifest/model.h"

void check_manifest(Manifest *manifest);
