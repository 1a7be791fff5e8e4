/* Grants a server its own code: modules, a virtual environment, or the project around a script. */
#pragma once

#include "ci/import/draft.h"

/* Gives the program and its script their full paths, since the client's $PATH may be another.
 * `count` gets how many words those take. */
bool code_grant(Draft *draft, Strings *command, size_t *count, Error *error);
