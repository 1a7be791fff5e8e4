/* Threads that nobody waits for. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool thread_start(void *(*work)(void *), void *argument, size_t stack_bytes);
