/* The one table of manifest keys, for the decoder, its suggestions and the editors' schema. */
#pragma once

#include "policy/manifest/decoder.h"

extern const KeyTable MANIFEST_KEYS;
