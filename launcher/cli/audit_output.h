/* The file that a report or an export goes to. */
#pragma once

#include "cli/options.h"

/* --output, which only its owner may read, or else standard output. NULL on failure. */
FILE *output_open(const Arguments *arguments, const char *journal_folder, Error *error);
/* For a process that is about to give up the right to. */
bool output_open_ahead(Arguments *arguments, Error *error);
bool output_close(const Arguments *arguments, FILE *stream, Error *error);
/* --format, else by the end of --output's name, else the first. */
bool output_format(Arena *arena, const Arguments *arguments, const Word *formats, int *format,
                   Error *error);
