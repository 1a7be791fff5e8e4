/* Which tool a server's next call will be of: the one that came after the latest tool before, or
 * else the same again. Workers share it. A wrong guess costs nothing but the time that it would
 * have saved. */
#pragma once

#include "manifest/manifest.h"

typedef struct Guess Guess;

/* NULL without memory, and then nothing is guessed. */
Guess *guess_open(void);
void guess_close(Guess *guess);
void guess_learn(Guess *guess, const Manifest *manifest, const char *tool);
/* NULL before the first call. */
const Tool *guess_next(const Guess *guess, const Manifest *manifest);
