/* Where an address is in the source, by the file's own debug information. */
#pragma once

#include "ci/elf/image.h"

typedef struct {
    const char *file; /* NULL where it is not known */
    int line;
} SourceLine;

typedef struct {
    struct Dwarf *dwarf; /* NULL where the file has none */
    Arena *arena;
} Lines;

Lines lines_open(Image *image);
SourceLine lines_find(const Lines *lines, uint64_t address);
void lines_close(Lines *lines);
