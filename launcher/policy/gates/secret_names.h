/* The names that say that a value is a secret, such as `password` and `api_key`. */
#pragma once

#include "policy/manifest/manifest.h"

/* False for one that `audit.record` lists. */
bool is_secret_name(const Manifest *manifest, const char *name);
/* For text that cannot be parsed: whether such a name may be in it. */
bool mentions_secret_name(const char *text);
/* Any caller can call anything a secret. So what could be a script, an option or a file stays on
 * the record of a command, where it says what that does. */
bool may_be_hidden(const char *word);
/* With a marker for each secret of `NAME=VALUE`, `Name: VALUE`, `--name VALUE` or a URL; or else
 * `text` itself. */
const char *without_inline_secret(Arena *arena, const Manifest *manifest, const char *text);
/* The same for each word, also where an option's value is the next word. */
Strings without_secret_options(Arena *arena, const Manifest *manifest, Strings command);
