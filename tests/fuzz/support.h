/* What the fuzz targets share. Each runs in an empty folder of its own. */
#pragma once

#include "base/buffer.h"
#include "base/text.h"
#include "policy/manifest/manifest.h"

/* Each target defines this. The input is a copy that it may change. */
void fuzz(Arena *arena, Bytes input);

#define expect(condition) ((condition) ? (void)0 : refute(#condition, __FILE__, __LINE__))
void refute(const char *condition, const char *file, int line) __attribute__((noreturn));

/* Takes the first line off, and returns it without its end. */
Bytes take_first_line(Bytes *input);
/* Parses the text once, for the process's life. */
const Manifest *fixed_manifest(const char *text);
/* Whether jansson takes it for one value. A number beyond a double counts. */
bool is_json(const char *data, size_t size);
void expect_json_lines(const Buffer *lines);
