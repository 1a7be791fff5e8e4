/* The names that say that a value is a secret, such as `password` and `api_key`. */
#pragma once

#include "manifest/manifest.h"

/* False for one that `audit.record` lists. */
bool is_secret_name(const Manifest *manifest, const char *name);
/* For text that cannot be parsed: whether such a name may be in it. */
bool mentions_secret_name(const char *text);
/* With a marker for the value of each `--password=VALUE` and `--token VALUE`. */
Strings without_secret_options(Arena *arena, const Manifest *manifest, Strings command);
