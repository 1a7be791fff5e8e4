/* Says why a text is not YAML in the terms of the person who typed or pasted it. */
#pragma once

#include <yaml.h>

#include "base/file.h"
#include "policy/yaml/problems.h"

/* Adds the error at which `parser` stopped. */
void syntax_report(const yaml_parser_t *parser, Bytes source, Problems *problems);

/* Each takes a scalar as it is typed in `source`, and refuses what only libyaml reads its way. */
void syntax_check_quoted(Bytes source, Bytes typed, int line, Problems *problems);
void syntax_check_plain(Bytes source, Bytes typed, int line, Problems *problems);

/* Advice on a look-alike character in `text`, such as a no-break space; or NULL. */
const char *syntax_lookalike(const char *text);
/* The same for the character that ends at this offset, or starts there, in a whole file. */
const char *syntax_lookalike_at(Bytes source, size_t offset);
