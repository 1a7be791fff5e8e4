/* Where an address is in the source, by the file's own debug information. */
#pragma once

#include "ci/elf/image.h"

typedef struct {
    const char *file; /* NULL where it is not known */
    int line;
} SourceLine;

SourceLine lines_find(const Image *image, uint64_t address);
