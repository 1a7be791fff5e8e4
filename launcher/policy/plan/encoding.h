/* A plan as bytes, for another process of the same build. */
#pragma once

#include "base/buffer.h"
#include "policy/plan/plan.h"

/* Adds to the buffer. `pinned_fd` has to travel beside the bytes. */
void plan_encode(const Plan *plan, Buffer *buffer);
/* The bytes may be hostile. True only for a plan that has a program, and that is safe to read:
 * whether its sender may ask for what it grants is the caller's to judge. `pinned_fd` is -1. */
bool plan_decode(Arena *arena, Bytes bytes, Plan *plan);
/* Only to be compared: it cannot be decoded. */
void plan_encode_without_lines(const Plan *plan, Buffer *buffer);
