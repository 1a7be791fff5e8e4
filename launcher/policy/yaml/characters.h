/* Refuses text that an editor, a diff or another YAML reader would show as something else. */
#pragma once

#include "base/file.h"
#include "policy/yaml/problems.h"

/* The text as UTF-8, without a byte order mark. Broken UTF-16 is left for the parser to refuse. */
Bytes characters_decode(Arena *arena, Bytes text);

/* What may stand nowhere in a file, not even in a comment. */
bool characters_check_file(Bytes source, Problems *problems);

/* One key or value as it stands in the file, with its quotes and escapes. */
typedef struct {
    Bytes typed;
    int line;
    bool is_plain;
    bool is_prose; /* such as a description, which decides nothing */
} Written;

void characters_check_scalar(Written scalar, Problems *problems);
