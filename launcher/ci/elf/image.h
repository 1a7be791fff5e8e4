/* An ELF file as data. It is hostile, and is never run. */
#pragma once

#include <libelf.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    uint64_t address;
    uint64_t size;
    const uint8_t *bytes;
    bool is_constant; /* of a segment */
    bool holds_stubs; /* of code: it only leads to imports */
} Range;

typedef struct {
    uint64_t address;
    const char *name; /* NULL where the file has none for it */
} Symbol;

typedef struct {
    uint64_t slot; /* where the loader puts its address */
    const char *name;
    bool is_in_data; /* as a pointer, and not in the table that calls go through */
} Import;

typedef struct {
    Arena *arena;
    int fd;
    Elf *elf;
    struct Dwarf *dwarf; /* NULL where the file has none */
    int machine;         /* EM_X86_64 or EM_AARCH64 */
    bool is_go;
    bool has_rust;
    bool is_static;
    bool has_thread_storage; /* as each static glibc has */
    bool has_symbols;        /* of all its functions */
    bool lists_all_functions;
    LIST(Range) segments;
    LIST(Range) code;
    LIST(Symbol) functions; /* by address, once sorted; several may share one */
    LIST(Import) imports;
} Image;

/* Close it even after a failure. The error says why the file cannot be read as code. */
bool image_open(Image *image, Arena *arena, const char *path, Error *error);
void image_close(Image *image);

/* NULL unless all of them are in the file, and where asked, cannot change. */
const uint8_t *image_bytes(const Image *image, uint64_t address, uint64_t size, bool if_constant);
/* A constant string, or NULL. */
const char *image_string(const Image *image, uint64_t address);

void image_sort_functions(Image *image);
/* The last that starts at or before the address, or NULL. */
const Symbol *image_function_at(const Image *image, uint64_t address);

typedef struct {
    const char *file; /* NULL where it is not known */
    int line;
} SourceLine;

/* Where an address is in the source, by the file's own debug information. */
SourceLine image_source_line(const Image *image, uint64_t address);
