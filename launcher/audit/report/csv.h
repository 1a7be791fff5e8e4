/* Calls as RFC 4180 rows, in which no cell is a formula. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void csv_write_header(FILE *stream);
void csv_write_call(FILE *stream, const json_t *call);
