/* The query inside a statement, as a text that the server can read without running it. */
#pragma once

#include "guard/sql/tokens.h"

/* The text with spaces for all but `query`, which is part of its tree; or NULL. */
const char *excerpt_of_query(Arena *arena, const Tokens *tokens, const SqlNode *query);
/* What follows the name in a PREPARE; or NULL. */
const char *excerpt_of_prepare(Arena *arena, const char *text);
