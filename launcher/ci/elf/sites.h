/* Finds the sites in a file's code. */
#pragma once

#include "ci/elf/callees.h"
#include "ci/elf/image.h"
#include "policy/yaml/settings.h"

/* The sites are the image's arena's. Fails where the code is too tangled to follow to its end. */
bool sites_find(Image *image, Texts denied_symbols, Sites *sites, Error *error);
