/* Text as words that FTS5 can match. */
#pragma once

#include "base/buffer.h"

/* Adds each word and a space. snake_case and camelCase come apart. Chinese and Japanese have no
 * spaces, so each character and each pair of them is a word. `text` is UTF-8, or NULL. */
void terms_add(Buffer *terms, const char *text);
/* A query that any telling word of the text matches; empty where it has none. */
void terms_add_query(Buffer *query, const char *text);
