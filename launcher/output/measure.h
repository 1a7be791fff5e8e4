/* What a text costs: in a model's tokens, and as a JSON string. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

enum {
    SIXTHS = 6 /* of a token, in which they are counted */
};

uint64_t token_sixths(const Buffer *text);
/* Each returns how many of the text's bytes fit, and takes their cost off `room`. */
uint64_t take_tokens(const Buffer *text, uint64_t *room);
uint64_t take_escaped(const Buffer *text, uint64_t *room);
