/* MCP's stdio transport: a message on each line. Neither side ever blocks. */
#pragma once

#include "base/buffer.h"
#include "base/file.h"
#include "base/units.h"

#define LONGEST_MESSAGE (8 * MIB)

typedef struct {
    Buffer input;
    size_t taken;    /* of the input */
    size_t searched; /* for a line end */
    bool is_cut;     /* the line that is being read */
    bool has_ended;
    Buffer output;
    size_t written;
    int output_flags; /* to restore */
} Stdio;

Stdio stdio_open(void);
void stdio_close(Stdio *stdio);

void stdio_read(Stdio *stdio);
/* The next line that is not blank, until the next call. Of one that is too long only the ends are
 * sure to be there, and a NUL marks the cut. */
bool stdio_take_line(Stdio *stdio, Bytes *line, bool *is_too_long);

/* False where the reader has gone. */
bool stdio_write(Stdio *stdio);
