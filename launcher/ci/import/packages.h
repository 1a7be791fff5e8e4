/* Finds the installed program that npx, uvx and their like would run. They download code and write
 * to caches, which a confined server may not. */
#pragma once

#include "ci/import/draft.h"

/* Replaces the start of the command, up to the server's own arguments. Leaves any other alone. */
bool packages_resolve(Draft *draft, Strings *command, Error *error);
/* Where a shell would find it, with no symlink resolved, but past a version manager's shim; or
 * NULL. */
const char *program_path(const Draft *draft, const char *name);
/* The package that an npx command names, with what follows it; else the whole command. */
Strings npx_operands(Arena *arena, Strings command);
