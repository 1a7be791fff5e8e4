/* What a program's file asks for in order to start. The file is hostile, and is only read. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

typedef enum {
    FORMAT_OTHER,
    FORMAT_SCRIPT,
    FORMAT_ELF,
} Format;

typedef struct {
    Format format;
    const char *interpreter; /* a script's, or an ELF file's loader; or NULL */
    const char *argument;    /* the rest of a script's first line, or NULL */
    int machine;             /* of an ELF file */
    Strings libraries;
    const char *library_path; /* RUNPATH or RPATH, or NULL */
} Executable;

/* Enough for `interpreter` and `argument`. */
Executable executable_start(Arena *arena, int fd);
/* The same with the libraries. */
Executable executable_read(Arena *arena, int fd);
